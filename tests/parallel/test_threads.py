import itertools

import cv2
from threadpoolctl import threadpool_info, threadpool_limits

from facenis.parallel.threads import ordered_map


def inner_threads(_=None):
    return cv2.getNumThreads(), max(
        pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
    )


def test_libraries_own_threads_are_off_during_a_job_and_back_after_the_last():
    cv2.setNumThreads(2)
    with threadpool_limits(2):
        before = inner_threads()
        first, second = (ordered_map(inner_threads, range(20), 2) for _ in range(2))
        assert {next(first), next(second), *first, *second} == {(1, 1)}
        assert inner_threads() == before != (1, 1)


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(ordered_map(abs, numbers, 3), 50)) == list(range(50))
    assert next(numbers) < 70
