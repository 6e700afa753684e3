import pytest

from skevo.search.islands import driver
from skevo.search.islands.island import Island
from tests.estimators.regressor.support import fitted, noisy_table


@pytest.fixture(scope="session")
def noisy_model():
    """Fitted on `noisy_table`, and shared: do not change it."""
    return fitted(*noisy_table(), max_iter=8)


@pytest.fixture
def local_islands(monkeypatch):
    """A list that grows by one for each island that runs in this process."""
    tasks, start = [], Island.__init__

    def recording_start(island, task):
        tasks.append(task)
        start(island, task)

    monkeypatch.setattr(Island, "__init__", recording_start)
    return tasks


@pytest.fixture
def eager_workers(monkeypatch):
    """Send even the first round to the workers, which short fits are otherwise spared."""
    monkeypatch.setattr(driver, "WORK_BEFORE_WORKERS", 0)
