import pytest

from skevo.utils.progress import progress_bar


def test_a_silent_run_prints_and_describes_nothing(capsys):
    with progress_bar(0, 3, "steps") as report:
        report(1, pytest.fail)
    assert capsys.readouterr() == ("", "")


def test_the_bar_ends_with_the_count_and_the_best_so_far(capsys):
    with progress_bar(1, 3, "steps") as report:
        report(1, lambda: "x")
        report(3, lambda: "x*y")
    last = capsys.readouterr().err.split("\r")[-1]
    assert "3/3" in last
    assert "x*y" in last
