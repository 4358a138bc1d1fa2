"""Threads, forks and interrupts."""

import _thread
import multiprocessing
import os
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_identical, blobs
from threadpoolctl import threadpool_info

from fuzzyc import FuzzyCMeans
from fuzzyc._engine import passes
from fuzzyc._utils import threads
from fuzzyc._utils.blas import one_blas_thread


@pytest.fixture(scope="module")
def large():
    """Enough work for a pass to be split among threads."""
    return blobs(60_000, 16)[0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_no_bit_depends_on_the_number_of_threads(make, large, dtype):
    X = large.astype(dtype)
    weights = np.random.default_rng(0).random(len(X))
    model = make(n_threads=1).fit(X, sample_weight=weights)
    for n_threads in (2, 5):
        other = make(n_threads=n_threads).fit(X, sample_weight=weights)
        assert_identical(other, model)
        assert_array_equal(other.transform(X), model.transform(X))


def test_the_global_generator_is_untouched(make, X):
    before = np.random.get_state()  # noqa: NPY002
    make(random_state=None).fit(X)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_fits_in_several_threads_at_once(make, large):
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: make(n_threads=2).fit(large), range(3)))
    expected = make().fit(large)
    for model in models:
        assert_identical(model, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_in_a_forked_child(make, large):
    model = make(n_threads=2).fit(large)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_identical(make(n_threads=2).fit(large), model), daemon=True
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("n_threads", [1, 3])
def test_ctrl_c_stops_a_pass_midway_and_keeps_the_old_model(X, monkeypatch, n_threads):
    model = FuzzyCMeans(3, random_state=0, n_threads=n_threads).fit(X)
    expected = model.predict(X)
    huge = np.lib.stride_tricks.sliding_window_view(np.arange(1e6), 64)
    run, rows_swept, first = passes._Slabs.run, [], threading.Lock()

    def interrupted(slabs, span, **outputs):
        rows_swept.append(span.stop - span.start)
        if first.acquire(blocking=False):
            _thread.interrupt_main()
        return run(slabs, span, **outputs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(passes._Slabs, "run", interrupted)
        model.set_params(n_cluster=200, initial_centers=huge[::5000]).fit(huge)
    assert 0 < sum(rows_swept) < len(huge) / 2
    assert_array_equal(model.predict(X), expected)


def test_results_are_combined_in_order():
    first_may_finish = threading.Event()

    def task(number):
        if number == 0:
            assert first_may_finish.wait(60)
        elif number == 2:
            first_may_finish.set()
        return [number]

    assert threads.ordered_reduce(task, 50, list.__add__, 3) == list(range(50))


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.ordered_reduce(lambda number: 1 / (number - 37), 50, max, 3)


@pytest.mark.parametrize(("setting", "expected"), [("3", 3), ("5,2", 5)])
def test_omp_num_threads_is_read_once(setting, expected):
    code = "os.environ['OMP_NUM_THREADS'] = '1'; fuzzyc.show_config()"
    assert f"threads: {expected}" in output_of(code, OMP_NUM_THREADS=setting)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_no_module_turns_the_gil_on():
    code = """
import importlib, pkgutil, sys
unusable = {"avx2", "avx512"} - set(fuzzyc._kernels.AVAILABLE)
for module in pkgutil.walk_packages(fuzzyc.__path__, "fuzzyc."):
    if not any(name in module.name for name in ["plot", "dask", *unusable]):
        importlib.import_module(module.name)
print("GIL:", sys._is_gil_enabled())
"""
    assert "GIL: False" in output_of(code)


def output_of(code, **environment):
    command = [sys.executable, "-c", f"import os, threading, fuzzyc, numpy as np\n{code}"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    code = """
def late():
    threading.main_thread().join()
    X = np.random.default_rng(0).normal(size=(200_000, 4))
    print("passes:", fuzzyc.FuzzyCMeans(8, tol_iter=3, error=0, n_threads=2).fit(X).n_iter_)
threading.Thread(target=late).start()
"""
    assert "passes: 3" in output_of(code)


def test_blas_gets_its_threads_back_when_callers_overlap():
    before, inside, first_left = threadpool_info(), threading.Event(), threading.Event()

    def second():
        with one_blas_thread():
            inside.set()
            assert first_left.wait(60)

    with ThreadPoolExecutor(1) as pool:
        with one_blas_thread():
            later = pool.submit(second)
            assert inside.wait(60)
        first_left.set()
        later.result()
        assert threadpool_info() == before
