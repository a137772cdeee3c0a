"""The command line's worker processes."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from helpers import LIGHTS, PEOPLE, album, eventually, run, run_python

from facenis import Gallery
from facenis.demo import photo_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")

COUNT_OWN_READS = """
import atexit
reads = []
sys.addaudithook(lambda event, a: event == "open" and str(a[0]).endswith("jpg") and reads.append(1))
atexit.register(lambda: print("read here:", len(reads), file=sys.stderr))
"""


@pytest.fixture
def photos(tmp_path):
    folder = album(tmp_path / "photos", [*PEOPLE, "stranger"], LIGHTS)
    (folder / "Bo" / "9-damaged.jpg").write_bytes(b"not a photo")
    return folder


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("pipeline", ["nis", "fused"])
def test_they_give_one_threads_results_and_leave_only_a_bad_photo(gallery, photos, pipeline):
    gallery.rebuild(pipeline)
    for command in ("identify", "detect"):
        arguments = [command, photos, "--format", "jsonl", "--workers"]
        alone, forked = (run_python(COUNT_OWN_READS, *arguments, count) for count in (1, 2))
        assert (forked.code, forked.lines) == (alone.code, alone.lines)
        assert [done.err.split()[-1] for done in (alone, forked)] == ["25", "1"]


def test_they_enrol_as_one_thread_does(photos, tmp_path):
    arguments = ["import", photos, "--format", "jsonl", "--workers"]
    alone, forked = (run(*arguments, n, "--gallery", tmp_path / f"{n}.db") for n in (1, 2))
    assert forked.lines == alone.lines
    assert sum(line["status"] == "enrolled" for line in forked.lines) > 20
    with Gallery(tmp_path / "2.db") as gallery:
        assert gallery.check() == []


def test_a_pipeline_of_ones_own_is_not_mistaken_for_a_preset(gallery, photos, tmp_path):
    (tmp_path / "own.toml").write_text("[detect]\nsmallest_face = 600")
    gallery.rebuild(tmp_path / "own.toml")
    done = run("identify", photos, "--format", "jsonl", "--workers", 2)
    assert done.lines == run("identify", photos, "--format", "jsonl", "--workers", 1).lines


def test_threads_do_the_work_if_the_system_refuses_a_worker(photos):
    few_files = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))"
    done = run_python(few_files, "detect", photos, photos, "--workers", 4, "--format", "jsonl")
    assert sum(line["status"] == "face" for line in done.lines) == 48


@contextmanager
def at_work(tmp_path, count):
    """Gives the process, once it has printed its first result, and its workers."""
    for number in range(count):
        shutil.copy(photo_of("Ana", "side-lit"), tmp_path / f"{number}.jpg")
    command = [sys.executable, "-m", "facenis", "identify", tmp_path, "--format", "jsonl"]
    with subprocess.Popen([*command, "--workers", "2"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        assert len(workers) == 2
        yield process, workers


@pytest.mark.usefixtures("gallery")
def test_no_photo_is_lost_with_a_worker(tmp_path):
    with at_work(tmp_path, 150) as (process, workers):
        workers[0].kill()
        assert [json.loads(line)["person"] for line in process.stdout] == ["Ana"] * 149
    assert process.returncode == 0


@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_they_end_with_the_command(tmp_path, stop):
    def is_over(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with at_work(tmp_path, 400) as (process, workers):
        process.send_signal(getattr(signal, stop))
        assert len(process.stdout.readlines()) < 399
    eventually(lambda: all(map(is_over, workers)))
