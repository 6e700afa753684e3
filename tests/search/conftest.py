import pytest

from skevo.utils.threads import reproducible_numerics


@pytest.fixture(autouse=True)
def numerics_of_a_search():
    with reproducible_numerics():
        yield
