import numpy as np
from threadpoolctl import threadpool_limits

from skevo.utils import threads
from skevo.utils.threads import reproducible_numerics


def blas_threads():
    return {each["num_threads"] for each in threads._controller().select(user_api="blas").info()}


def test_the_last_to_leave_restores_the_threads():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with reproducible_numerics():
            with reproducible_numerics():
                assert np.isnan(np.log(-1))
            assert blas_threads() <= {1}
        assert blas_threads() == before
