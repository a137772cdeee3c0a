import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from helpers import ROOT, calibrate_for_good, run

from facenis import Gallery, GalleryError, Pipeline, PipelineError
from facenis.demo import photo_of
from facenis.gallery import schema, tables
from facenis.gallery.sqlite import SqliteDatabase

REVISIONS = [
    script.revision for script in ScriptDirectory(str(ROOT / "migrations")).walk_revisions()
]


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def test_the_migrations_make_the_tables_as_defined(tmp_path):
    with SqliteDatabase(tmp_path / "new.db", create=True).writing() as connection:
        schema.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    assert REVISIONS[0] == tables.REVISION


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_gallery_of_each_schema_version_opens_and_identifies(tmp_path, revision):
    with Gallery(
        shutil.copy(ROOT / "tests" / "galleries" / f"{revision}.sqlite", tmp_path)
    ) as gallery:
        assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"
        assert gallery.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
        assert gallery.check() == []


def test_changed_models_rebuild_the_templates_and_report_a_lost_calibration(gallery):
    calibrate_for_good(gallery)
    execute(gallery.path, "UPDATE settings SET fingerprint = 'older'")
    execute(gallery.path, "UPDATE eigenspaces SET template = x'00'")
    done = run("identify", photo_of("Ana", "side-lit"), "--format", "jsonl")
    assert done.lines[0]["person"] == "Ana"
    assert "calibration no longer applies" in done.err
    assert (gallery.info().samples, gallery.check()) == (5, [])


def test_a_rebuild_keeps_a_sample_that_no_longer_aligns(gallery):
    execute(
        gallery.path, "UPDATE samples SET placement = '[[0.1, 0, 0], [0, 0.1, 0]]' WHERE id = 1"
    )
    gallery.rebuild()
    assert (gallery.info().samples, gallery.check()) == (5, [])


@pytest.mark.parametrize("is_older", [False, True])
def test_a_read_only_gallery_is_searched_and_left_as_it_is(gallery, is_older):
    if is_older:
        execute(gallery.path, "UPDATE settings SET fingerprint = 'older'")
    gallery.path.chmod(0o400)
    before = gallery.path.read_bytes()
    with Gallery(gallery.path) as read_only:
        photos = [photo_of("Ana", "side-lit")] * 4
        assert [results[0].person for results in read_only.identify_many(photos)] == ["Ana"] * 4
        with pytest.raises(GalleryError, match="read-only"):
            read_only.remove("Ana")
    assert gallery.path.read_bytes() == before


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE people (name)")


SPOILERS = {
    "not a facenis gallery, or is damaged": lambda path: path.write_bytes(b"some words " * 999),
    "it is damaged": lambda path: path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9000),
    "a database, but not a facenis": foreign,
    "newer facenis": lambda path: execute(
        path, "UPDATE alembic_version SET version_num = 'facenis_9999'"
    ),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_a_file_that_is_not_ours_to_open_is_named_and_not_touched(gallery, cause):
    gallery.close()
    SPOILERS[cause](gallery.path)
    before = gallery.path.read_bytes()
    with pytest.raises(GalleryError, match=cause):
        Gallery(gallery.path, create=True)
    assert gallery.path.read_bytes() == before


@pytest.mark.parametrize(
    ("table", "column"), [("samples", "crop"), ("samples", "features"), ("eigenspaces", "template")]
)
def test_check_notices_changed_bytes(gallery, table, column):
    assert run("gallery", "check").code == 0
    with (
        closing(sqlite3.connect(gallery.path)) as database,
        database.blobopen(table, column, 2) as blob,
    ):
        blob[5000:5004] = b"oops"
    done = run("gallery", "check")
    assert (done.code, "Bo: " in done.out) == (1, True)


def test_another_pipeline_is_an_error_that_points_to_rebuild(gallery):
    for other in ("paper", "fused"):
        with pytest.raises(GalleryError, match=f"rebuild --pipeline {other}"):
            Gallery(gallery.path, pipeline=other)
    with Gallery(f"sqlite:///{gallery.path}", pipeline="nis") as same:
        assert len(same.people()) == 5


def test_a_gallery_cannot_name_code_or_files_to_load(gallery):
    stages = "UPDATE settings SET pipeline_stages = json_set(pipeline_stages, ?, ?)"
    execute(gallery.path, stages, "$.correct.model", str(photo_of("Ana", "even")))
    with pytest.raises(PipelineError, match="not the path of a model"):
        gallery.identify(photo_of("Ana", "even"))
    execute(gallery.path, stages, "$.detect.stage", "antigravity:fly")
    with pytest.raises(PipelineError, match="no detect stage 'antigravity:fly' is installed"):
        gallery.identify(photo_of("Ana", "even"))


def test_a_damaged_sample_stops_an_export_and_can_be_removed_to_let_an_upgrade_through(
    gallery, tmp_path
):
    gallery.enroll("Bo", photo_of("Bo", "backlit"))
    execute(gallery.path, "UPDATE samples SET crop = x'00' WHERE id = 6")
    execute(gallery.path, "UPDATE settings SET fingerprint = 'older'")
    with Gallery(gallery.path) as older:
        with pytest.raises(GalleryError, match="sample 6 is damaged"):
            older.export(tmp_path / "all.zip")
        with pytest.raises(GalleryError, match="cannot rebuild Bo"):
            older.identify(photo_of("Bo", "side-lit"))
        older.remove("Bo", sample=6)
        assert older.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
    assert not (tmp_path / "all.zip").exists()


def test_rebuild_does_not_undo_another_processs_choice(gallery):
    with Gallery(gallery.path, pipeline=Pipeline("nis")) as stale:
        gallery.rebuild("paper")
        stale.rebuild()
    assert gallery.info().pipeline == "paper"


def test_check_reports_unreadable_settings(gallery):
    execute(gallery.path, "UPDATE settings SET pipeline_stages = '{'")
    assert run("gallery", "check").code == 1
