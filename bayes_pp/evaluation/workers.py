"""Run like jobs through joblib, on every core once that is seen to pay."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from pickle import PicklingError
from typing import Any

from joblib import cpu_count
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from bayes_pp.core.errors import InputError
from bayes_pp.core.signals import end_with

WORTH_WORKERS = 4.0  # seconds that they must save, since they take two or three to start
ALREADY_PARALLEL = 1.5  # CPU time over elapsed time


def check_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"`n_jobs` is {n_jobs!r}. Give a number of workers, or -1 for all.")


def run[T](function: Callable[..., T], jobs: Sequence[tuple], n_jobs: int | None) -> Iterator[T]:
    """Yield `function(*job)` in order. A warning is given once, however many jobs raise it."""
    backend, configured = get_active_backend()
    free = n_jobs is None and configured is None and not backend.nesting_level
    if len(jobs) == 1 or n_jobs == 1:
        found: Iterable = (_watched(function, job) for job in jobs)
    else:
        found = _when_it_pays(function, jobs) if free else _in_pool(function, jobs, n_jobs)
    distinct: dict[tuple, tuple] = {}
    # Threads share the state of `warnings`, and can leave it as another one had set it.
    with warnings.catch_warnings():
        for result, raised in found:
            for message, *origin in raised:
                # Messages from one line may differ in the figures that they quote.
                distinct.setdefault((*origin, *filter(str.isalpha, message)), (message, *origin))
            yield result
    for warning in distinct.values():
        warnings.warn_explicit(*warning)


def _watched(function: Callable[..., Any], job: tuple) -> tuple[Any, list[tuple]]:
    with warnings.catch_warnings(record=True) as raised:
        result = function(*job)
    return result, [(str(w.message), w.category, w.filename, w.lineno) for w in raised]


def _when_it_pays(function: Callable[..., Any], jobs: Sequence[tuple]) -> Iterator[Any]:
    """The first job is not timed, since it may import and compile."""
    yield _watched(function, jobs[0])
    cores = cpu_count()
    done = 1
    start = time.perf_counter()
    start_cpu = time.process_time()
    start_own = time.thread_time()
    while done < len(jobs):
        yield _watched(function, jobs[done])
        done += 1
        elapsed = time.perf_counter() - start
        cpu = time.process_time() - start_cpu
        # BLAS's threads spin while idle, so it counts only if this thread waits for the others.
        waits = time.thread_time() - start_own < elapsed / 2
        is_parallel = waits and cpu > ALREADY_PARALLEL * elapsed
        left = len(jobs) - done
        saved = elapsed / (done - 1) * (left - math.ceil(left / cores))
        if elapsed > 0.2 and saved > WORTH_WORKERS and not is_parallel:
            break
    try:
        for result in _in_pool(function, jobs[done:], min(cores, len(jobs) - done)):
            done += 1
            yield result
    except (PicklingError, RuntimeError):  # what cannot reach a worker still runs here
        yield from (_watched(function, job) for job in jobs[done:])


def _in_pool(function: Callable[..., Any], jobs: Sequence[tuple], n_jobs: int | None) -> Iterator:
    if not jobs:
        return
    backend = get_active_backend()[0]
    options: dict[str, Any] = (
        {"return_as": "generator"} if backend.supports_return_generator else {}
    )
    if isinstance(backend, LokyBackend):
        options |= {"initializer": end_with, "initargs": (os.getpid(),)}
    yield from Parallel(n_jobs, **options)(delayed(_watched)(function, job) for job in jobs)
