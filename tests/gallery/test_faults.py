import pytest
from helpers import LIGHTS, album, run

from benchmarks import faults
from facenis import Gallery


def test_a_kill_at_any_moment_loses_nothing(tmp_path):
    kills = len(faults.OPERATIONS)
    assert faults.kill_at_random(tmp_path, kills) >= kills


def test_writers_and_readers_work_at_once(vacant):
    assert min(faults.crowd(vacant, each=2, seconds=1.5).values()) >= 2


def test_a_full_disk_leaves_what_was_reported_stored(tmp_path):
    resource = pytest.importorskip("resource")
    folder, path = album(tmp_path / "people", lights=LIGHTS[:2]), tmp_path / "full.db"
    done = run(
        *("import", folder, "--gallery", path, "--format", "jsonl"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert (done.code, "disk" in done.err) == (2, True)
    with Gallery(path) as gallery:
        assert 0 < gallery.info().samples == len(done.lines) < 10
        assert gallery.check() == []
        assert all(outcome.ok for outcome in gallery.import_people(folder))
        assert gallery.info().samples == 10
