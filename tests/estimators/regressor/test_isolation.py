"""A fit depends on nothing around it, and leaves nothing behind."""

import gc
import json
import pickle
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_info

from tests.estimators.regressor.support import PACKAGE, fitted, front_of, noisy_table, run_python


def test_another_hash_seed_and_a_fork_give_the_same_front(tmp_path):
    program = """
import json, multiprocessing
from tests.estimators.regressor.support import fitted, front_of, noisy_table

def front():
    return front_of(fitted(*noisy_table(), operators={"add", "mul", "div", "sin", "exp"}))

first = front()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(json.dumps([first, pool.apply(front)]))
"""
    fronts = json.loads(run_python(program, tmp_path, PYTHONHASHSEED="random").stdout)
    here = fitted(*noisy_table(), operators={"add", "mul", "div", "sin", "exp"})
    assert fronts == [list(front_of(here))] * 2


def test_different_seeds_search_differently():
    fronts = [front_of(fitted(*noisy_table(), random_state=seed)) for seed in (1, 2)]
    assert fronts[0] != fronts[1]


def global_state():
    numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    return numpy_state, random.getstate(), np.geterr(), threadpool_info()


def test_global_generators_and_settings_are_untouched(noisy_model):
    before = global_state()
    fitted(*noisy_table(), random_state=None)
    assert global_state() == before


def test_four_threads_fit_at_once(noisy_model):
    before = global_state()
    with ThreadPoolExecutor(4) as pool:
        fits = [
            pool.submit(fitted, *noisy_table(), max_iter=noisy_model.max_iter) for _ in range(4)
        ]
    assert [front_of(fit.result()) for fit in fits] == [front_of(noisy_model)] * 4
    assert global_state() == before


def test_an_install_with_nowhere_to_write_and_no_compiler_works(tmp_path):
    site, work, blocked = tmp_path / "site", tmp_path / "work", tmp_path / "blocked"
    shutil.copytree(PACKAGE, site / "skevo", ignore=shutil.ignore_patterns("__pycache__"))
    work.mkdir()
    # A file in a folder's place stops even root, whom permissions do not.
    blocked.touch()
    for module in list(site.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    before = set(tmp_path.rglob("*"))
    program = """
import numpy as np, skevo
X = np.random.default_rng(0).uniform(1, 5, (50, 2))
print(skevo.SymbolicRegressor(random_state=0).fit(X, X.prod(axis=1)).formula_)
"""
    unwritable = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    result = run_python(program, work, PYTHONPATH=str(site), PATH="", **unwritable)
    assert result.stdout == "x0*x1\n"
    assert result.stderr.count("compiling") == 1
    assert set(tmp_path.rglob("*")) == before


def blocks_in_use():
    gc.collect()
    return sys.getallocatedblocks()


def test_memory_levels_off_over_many_fits():
    def fit_many(seeds):
        for seed in seeds:
            fitted(*noisy_table(30), max_iter=1, population_size=10, random_state=seed)
        return blocks_in_use()

    settled = fit_many(range(20))
    assert fit_many(range(20, 60)) - settled < 40 * 100


def test_memory_levels_off_over_a_long_fit():
    blocks = {}

    def count_blocks(state):
        if state.generation % 10 == 0:
            blocks[state.generation] = blocks_in_use()

    start = blocks_in_use()
    fitted(*noisy_table(), max_iter=100, population_size=20, callback=count_blocks)
    early = max(blocks[generation] for generation in (10, 20, 30, 40, 50))
    assert blocks[100] - start < 3 * (early - start)
