import sys

import pytest

from skevo.utils.extras import import_extra


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"needs matplotlib.*\[plot\]"):
        import_extra("matplotlib.pyplot", "plot")
