import pytest

from skevo.search import archipelago
from skevo.search.island import Island
from tests.regressor.support import fitted, noisy_table


@pytest.fixture(scope="session")
def noisy_model():
    """Fitted on `noisy_table`, and shared: do not change it."""
    return fitted(*noisy_table(), max_iter=8)


@pytest.fixture
def local_islands(monkeypatch):
    """A list that grows by one for each island that runs in this process."""
    voyages, start = [], Island.__init__

    def recording_start(island, voyage):
        voyages.append(voyage)
        start(island, voyage)

    monkeypatch.setattr(Island, "__init__", recording_start)
    return voyages


@pytest.fixture
def eager_workers(monkeypatch):
    """Send even the first round to the workers, which short fits are otherwise spared."""
    monkeypatch.setattr(archipelago, "WORK_BEFORE_WORKERS", 0)
