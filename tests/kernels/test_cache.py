import runpy

from skevo.utils import compiling

SOURCE = """
from skevo.utils.compiling import kernel

@kernel()
def double(x):
    return 2 * x
"""


def cache_name(folder):
    compiling._digest.cache_clear()  # as in a new process
    return runpy.run_path(str(folder / "caller.py"))["double"].py_func.__qualname__


def test_the_cache_name_changes_when_a_sibling_source_does(tmp_path):
    (tmp_path / "caller.py").write_text(SOURCE)
    (tmp_path / "callee.py").write_text("FACTOR = 2")
    first = cache_name(tmp_path)
    assert cache_name(tmp_path) == first
    (tmp_path / "callee.py").write_text("FACTOR = 3")
    assert cache_name(tmp_path) != first
