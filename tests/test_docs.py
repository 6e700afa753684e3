"""The README, the guides and the examples run as written."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import skevo

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("benchmarks/*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))

# A text block with no words between it and the code is that code's output.
BLOCK = re.compile(
    r"^```python\n(?P<code>[\s\S]*?)^```\n(?:\n```text\n(?P<output>[\s\S]*?)^```$)?", re.MULTILINE
)


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in read(page)], ids=lambda page: page.stem
)
def test_a_page_runs_and_prints_what_it_shows(page, capsys):
    text, namespace = read(page), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        # Padded, so that a traceback gives the page's own line.
        padding = "\n" * text.count("\n", 0, block.start("code"))
        exec(compile(padding + block["code"], page, "exec"), namespace)
        printed = capsys.readouterr().out
        if block["output"] is not None:
            assert printed == block["output"]


def test_the_readme_shows_its_examples_output():
    assert BLOCK.search(read(README))["output"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_an_example_runs_and_reports(example, capsys, tmp_path):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
    named_files = set(re.findall(r'"(\w+\.(?:png|json))"', read(example)))
    assert {file.name for file in tmp_path.iterdir()} == named_files


def test_every_example_is_listed():
    listed = re.findall(r"^\| `(\w+\.py)`", read(DOCS / "install.md"), re.MULTILINE)
    assert sorted(listed) == [example.name for example in EXAMPLES]


def test_the_readme_links_every_page():
    linked = {ROOT / link for link in re.findall(r"\((docs/[\w/]+\.md)\)", read(README))}
    assert linked == set(PAGES) - {README, DOCS / "index.md"}


def test_the_reference_holds_every_public_class():
    classes = {name for name in skevo.__all__ if isinstance(getattr(skevo, name), type)}
    assert set(re.findall(r":: skevo\.(\w+)", read(DOCS / "api.md"))) == classes
