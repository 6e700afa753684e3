import pytest
from joblib import Parallel, delayed, parallel_config

from benchmarks.scaling import OutOfTimeError, SimulatedWorkers

SPENT = []


def spend(seconds):
    SPENT.append(seconds)
    return seconds


@pytest.mark.parametrize(("n_workers", "clock"), [(1, 11), (2, 7), (4, 5)])
def test_a_round_is_charged_its_busiest_worker_and_the_coordinator_in_full(n_workers, clock):
    workers = SimulatedWorkers(n_workers, limit=4, timer=lambda: sum(SPENT))
    with parallel_config(backend=workers):
        assert Parallel(-1, batch_size=1)(map(delayed(spend), [1, 2, 3, 4])) == [1, 2, 3, 4]
        spend(1)
        assert workers.clock == clock
        with pytest.raises(OutOfTimeError):
            Parallel(-1)([delayed(spend)(1)])
