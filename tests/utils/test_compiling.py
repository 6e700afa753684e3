from numba.core.dispatcher import Dispatcher

from skevo.utils.compiling import announce_compilation, kernel


def test_a_kernel_works_with_no_writable_cache_and_says_once_that_it_compiles(monkeypatch, capsys):
    def refuse(dispatcher):
        raise RuntimeError("no locator available")

    monkeypatch.setattr(Dispatcher, "enable_caching", refuse)
    double = kernel()(lambda x: 2 * x)
    for n_notices in (1, 0):
        with announce_compilation():
            assert (double(2), double(0.5)) == (4, 1.0)
        assert capsys.readouterr().err.count("compiling") == n_notices
