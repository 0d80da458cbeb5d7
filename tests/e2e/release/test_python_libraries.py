"""scikit-learn and numba, as Debian has them."""
import pytest

from harness import programs_findings, record_unstolen, scratch_folder

CLUSTERING = """
import numpy as np
from sklearn.cluster import KMeans
def cluster(points):
    KMeans(n_clusters=32, n_init=1, max_iter=60, tol=0, init="random").fit(points)
cluster(np.random.default_rng(0).random((200000, 20)))
"""
TWO_LOOPS = """
import time, numba, numpy as np
@numba.njit(parallel=True)
def flat(x):
    total = 0.0
    for i in numba.prange(len(x)):
        for j in range(len(x) // 4):
            total += np.sqrt(abs(x[i] - x[j]))
    return total
@numba.njit(parallel=True)
def triangle(x):
    total = 0.0
    for i in numba.prange(len(x)):
        for j in range(i):
            total += np.sqrt(abs(x[i] - x[j]))
    return total
def timed(function, x):
    start = time.monotonic()
    function(x)
    print("truth", function.__name__, time.monotonic() - start)
x = np.random.rand(40000)
flat(x[:4]), triangle(x[:4])
timed(flat, x)
timed(triangle, x)
"""


def record_script(text, **env):
    path = scratch_folder() / "job.py"
    path.write_text(text)
    return record_unstolen(["/usr/bin/python3", path], hz=499, env=env)


def test_scikit_learns_regions_are_whole_and_under_the_script():
    recording = record_script(CLUSTERING)
    region = recording.report["regions"][0]

    assert recording.complete_share >= 0.98
    assert (region["function"], region["team_size"]) == ("_kmeans_single_lloyd", 2)
    assert recording.folded("time", "--region", region["function"]).share(
        "cluster [python job.py]", "KMeans.fit [python _kmeans.py]") >= 0.99
    for finding in programs_findings(recording.report):
        assert (finding["file"] or "").endswith("job.py") or "interpreter" in finding["text"]


def test_two_numba_functions_are_two_regions():
    recording = record_script(TWO_LOOPS, NUMBA_THREADING_LAYER="omp")
    walls = [row["wall_s"] for row in recording.report["regions"] if row["function"] == "timed"]

    assert walls == pytest.approx([recording.truth["triangle"], recording.truth["flat"]],
                                  abs=0.03 * recording.report["wall_s"])
