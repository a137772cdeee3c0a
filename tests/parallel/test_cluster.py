"""The same answers from a Dask cluster, of real processes on loopback."""

import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster
from helpers import LIGHTS, album, run

from facenis import Cluster, ClusterError, Gallery, evaluate
from facenis.parallel import cluster


@pytest.fixture(scope="module")
def dask():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def photos(tmp_path):
    folder = album(tmp_path / "people", ["Ana", "Bo", "Chen", "stranger"], LIGHTS)
    (folder / "Bo" / "empty.jpg").touch()
    (folder / "Bo" / "torn.jpg").write_bytes((folder / "Bo" / "0-even.jpg").read_bytes()[:3000])
    return folder


@pytest.mark.usefixtures("gallery", "photos")
@pytest.mark.parametrize("command", ["identify", "import", "evaluate"])
def test_a_command_answers_as_it_does_without_one(dask, tmp_path, command):
    """The path is relative to a folder that the workers are not in."""

    def answer(name, *options):
        own = ["--gallery", name] if command == "import" else []
        return run(command, "people", "--format", "jsonl", *own, *options, cwd=tmp_path)

    here, there = answer("here"), answer("there", "--scheduler", dask.scheduler.address)
    assert (there.code, there.out) == (1, here.out)
    assert here.lines


@pytest.mark.parametrize("job", ["identify", "import", "evaluate"])
def test_a_worker_killed_midway_changes_nothing(dask, gallery, photos, tmp_path, job):
    def answers(workers, step):
        if job == "evaluate":
            done = evaluate(photos, "nis", workers=workers, progress=lambda *_: step())
            return [(outcome.status, outcome.best, outcome.best_score) for outcome in done.outcomes]
        with Gallery(tmp_path / str(workers is None), create=True, pipeline="nis") as new:
            many = gallery.identify_many if job == "identify" else new.enroll_many
            return [(answer, step()) for answer in many(photos, workers=workers)]

    for copy in "BCD":
        album(photos / "Ana" / copy, ["Ana"], LIGHTS)
    dask.wait_for_workers(2)
    victims = list(dask.run(os.getpid).values())[:1]
    with Cluster(dask.scheduler.address) as workers:
        survived = answers(
            workers, lambda: os.kill(victims.pop(), signal.SIGKILL) if victims else None
        )
    assert not victims
    assert survived == answers(None, lambda: None)


def test_a_scheduler_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="cannot reach"):
            Cluster(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
