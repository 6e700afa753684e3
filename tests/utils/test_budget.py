import math
from types import SimpleNamespace

import pytest

from skevo.utils import budget
from skevo.utils.budget import Budget, StopReason


def test_each_limit_is_named_when_it_is_reached(monkeypatch):
    clock = SimpleNamespace(now=100.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(budget, "time", clock)
    limited, unlimited = Budget(5, 2.0), Budget(None, None)
    clock.now += 1.5
    assert (limited.exhausted(4), limited.seconds_left) == (None, 0.5)
    assert limited.exhausted(5) is StopReason.MAX_ITER
    clock.now += 0.5
    assert limited.exhausted(4) is StopReason.MAX_TIME
    assert unlimited.exhausted(10**9) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_iter", 0), ("max_iter", 1.5), *(("max_time", v) for v in (0, math.nan, math.inf, "1"))],
)
def test_a_bad_limit_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Budget(**{"max_iter": None, "max_time": None, name: value})
