import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgba

from skevo import ColorGridGA, GridResult


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def showing(grid):
    return GridResult(np.array(grid, dtype=object), 0.5, 1, 2, np.array([0.25, 0.5]), 2, "stalled")


def pixels(ax):
    return [tuple(color) for color in ax.images[0].get_array().reshape(-1, 4)]


def test_it_prints_in_aligned_columns_in_any_script():
    assert str(showing([["青", "red"], ["a\n", None]])).splitlines() == [
        "2x2 grid, fitness 0.5000: 1 of 2 neighbour pairs are equal",
        "青    red",
        "'a\\n' .",
    ]


def test_a_large_grid_prints_only_its_corners():
    lines = str(showing(np.arange(10_000).reshape(100, 100))).splitlines()[1:]
    assert [len(line.split()) for line in lines] == [13] * 13
    assert lines[-1].endswith("9999")


def test_labels_that_name_colours_are_drawn_in_them_and_empty_cells_are_clear():
    ax = showing([["red", "#00ff00"], ["Blue", None]]).plot()
    assert pixels(ax) == [*map(to_rgba, ["red", "#00ff00", "blue", "none"])]
    assert ax.get_legend() is None


@pytest.mark.parametrize("labels", [["tab:blue", "A", "B", "C0", "0.5", 3], range(50)])
def test_other_labels_get_distinct_colours_that_do_not_depend_on_the_layout(labels):
    colors = pixels(showing([labels]).plot())
    assert len(set(colors)) == len(labels)
    assert pixels(showing([labels[::-1]]).plot()) == colors[::-1]


def test_labels_are_drawn_as_plain_text():
    labels = [r"$\broken{$", "<b>", "_blank"]
    ax = showing([labels]).plot()
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels


def test_the_history_is_drawn_on_the_given_axes():
    _, ax = plt.subplots()
    assert showing([[1]]).plot_history(ax, label=r"$\broken{$") is ax
    ax.legend().figure.canvas.draw()
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.25], [2, 0.5]]


def test_without_matplotlib_only_plotting_fails_and_names_the_extra(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("matplotlib")]:
        monkeypatch.setitem(sys.modules, module, None)
    result = ColorGridGA().arrange([2, 2])
    assert "2x2 grid" in str(result)
    with pytest.raises(ImportError, match="'plot' extra"):
        result.plot()


def read_back(ax, shape):
    """The label of each cell, as a reader of the plot finds it."""
    entries = [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []
    key = dict(entry.split(": ") for entry in entries if ": " in entry)
    grid = np.full(shape, None)
    for text in ax.texts:
        grid[text.get_position()[::-1]] = key.get(text.get_text(), text.get_text())
    return grid.tolist()


@pytest.mark.parametrize("name", ["T{}", r"$\broken{{$ compound number {}"])
def test_every_cell_of_a_plate_of_many_labels_can_be_identified(name):
    grid = [[name.format((24 * row + column) % 72) for column in range(24)] for row in range(16)]
    grid[3][5] = None
    ax = showing(grid).plot()
    ax.figure.canvas.draw()
    assert read_back(ax, (16, 24)) == grid
    assert "".join(text.get_text() for text in ax.get_yticklabels()) == "ABCDEFGHIJKLMNOP"
    assert [text.get_text() for text in ax.get_xticklabels()] == [*map(str, range(1, 25))]
    assert min(text.get_size() for text in ax.texts) >= 5.99
    assert max(text.get_window_extent().width for text in ax.texts) < ax.bbox.width / 24
    assert ax.figure.bbox.contains(*ax.get_tightbbox().max)


@pytest.mark.parametrize("labels", [[1, "1"], ["gray", "grey"]])
def test_labels_that_look_alike_are_told_apart(labels):
    assert len({text.get_text() for text in showing([labels]).plot().texts}) == 2


def test_a_given_figure_keeps_its_size():
    figure, ax = plt.subplots(figsize=(3, 2))
    showing(np.arange(96).reshape(8, 12)).plot(ax)
    assert figure.get_size_inches().tolist() == [3, 2]


def test_the_frame_lists_each_cell():
    frame = showing([["a", None], ["b", "$c$"]]).to_frame()
    assert frame.to_dict("list") == {
        "row": [0, 0, 1, 1],
        "column": [0, 1, 0, 1],
        "well": ["A1", "A2", "B1", "B2"],
        "label": ["a", None, "b", "$c$"],
    }


def test_rows_after_z_take_more_letters():
    wells = showing(np.zeros((703, 1))).to_frame()["well"]
    assert wells[[25, 26, 31, 52, 701, 702]].tolist() == ["Z1", "AA1", "AF1", "BA1", "ZZ1", "AAA1"]
