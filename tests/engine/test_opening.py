import shutil
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from backends import go_back
from helpers import ROOT, calibrate_for_good, run

from facenis import Gallery, GalleryError, Pipeline, PipelineError
from facenis.demo import photo_of
from facenis.gallery import migrate, tables
from facenis.gallery.store import database_at

REVISIONS = [
    script.revision for script in ScriptDirectory(str(ROOT / "migrations")).walk_revisions()
]


def execute(address, statement, **values):
    with closing(database_at(address, create=True)) as database, database.writing() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.scalar() if result.returns_rows else None


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_make_the_tables_as_defined(vacant):
    with closing(database_at(vacant, create=True)) as database, database.writing() as connection:
        migrate.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        for table in tables.metadata.sorted_tables if database.engine.name == "sqlite" else ():
            made = [column["name"] for column in sa.inspect(connection).get_columns(table.name)]
            assert made == table.c.keys()  # erasure depends on where the padding is
    assert REVISIONS[0] == tables.REVISION


@pytest.mark.parametrize("revision", REVISIONS[1:])
def test_an_older_schema_keeps_its_scores_and_its_own_calibration(gallery, address, revision):
    calibrate_for_good(gallery)
    before = gallery.identify(photo_of("Ana", "side-lit"))
    execute(address, "UPDATE samples SET features = crop WHERE id = 3")
    go_back(address, revision)
    with Gallery(address) as older:
        older.remove("Bo")  # before any search has drawn the sketches
        [after] = older.identify(photo_of("Ana", "side-lit"))
        assert after.candidates[0].score == pytest.approx(before[0].candidates[0].score, rel=0.02)
        assert older.identify(photo_of("Chen", "side-lit"))[0].person == "Chen"
        assert (older.info().own_calibration, [fault[:4] for fault in older.check()]) == (
            True,
            ["Chen"],
        )
    assert execute(address, "SELECT count(*) FROM sketches") == 1


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_gallery_of_each_schema_version_opens_and_identifies(tmp_path, revision):
    with Gallery(
        shutil.copy(ROOT / "tests" / "galleries" / f"{revision}.sqlite", tmp_path)
    ) as gallery:
        assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"
        assert gallery.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
        assert gallery.check() == []


def test_a_migration_keeps_every_byte_and_gives_out_no_old_number(tmp_path):
    path = shutil.copy(ROOT / "tests" / "galleries" / "facenis_0003.sqlite", tmp_path)
    stored = "SELECT group_concat(hex(crop) || hex(features) || placement || added_at) FROM samples"
    before = execute(path, stored)
    execute(path, "UPDATE sqlite_sequence SET seq = 40 WHERE name = 'samples'")
    with Gallery(path) as gallery:
        assert execute(path, stored) == before
        assert gallery.enroll("Chen", photo_of("Chen", "even"))[0].sample == 41


def test_another_detector_keeps_the_gallerys_own_calibration(gallery, tmp_path):
    calibrate_for_good(gallery)
    (tmp_path / "own.toml").write_text("[match]\nreach = 0.05\n[detect]\nthreshold = 0.3")
    gallery.rebuild(tmp_path / "own.toml")
    assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"


def test_changed_models_rebuild_the_templates_and_report_a_lost_calibration(gallery, address):
    execute(
        address, """UPDATE settings SET fingerprint = 'older', calibration = '{"key": "older"}'"""
    )
    execute(address, "UPDATE eigenspaces SET template = :blob", blob=b"0")
    done = run("identify", photo_of("Ana", "side-lit"), "--format", "jsonl")
    assert done.lines[0]["person"] == "Ana"
    assert "calibration no longer applies" in done.err
    assert (gallery.info().samples, gallery.check()) == (5, [])


def test_a_rebuild_keeps_a_sample_that_no_longer_aligns(gallery, address):
    execute(address, "UPDATE samples SET placement = '[[0.1, 0, 0], [0, 0.1, 0]]' WHERE id = 1")
    gallery.rebuild()
    assert (gallery.info().samples, gallery.check()) == (5, [])


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.file_only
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
@pytest.mark.file_only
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
def test_check_notices_changed_bytes(gallery, address, table, column):
    assert run("gallery", "check").code == 0
    blob = bytes(execute(address, f"SELECT {column} FROM {table} WHERE person_id = 2"))
    spoilt = blob[:5000] + b"oops" + blob[5004:]
    execute(address, f"UPDATE {table} SET {column} = :blob WHERE person_id = 2", blob=spoilt)
    done = run("gallery", "check")
    assert (done.code, "Bo: " in done.out) == (1, True)


def test_missing_sketches_are_drawn_again(gallery, address):
    execute(address, "DELETE FROM sketches")
    assert "out of step" in gallery.check()[0]
    assert "enrolled as Bo" in gallery.enroll("Zed", photo_of("Bo", "side-lit"))[0].reason
    assert gallery.check() == []


def test_a_damaged_index_is_reported_and_stops_no_erasure(gallery, address):
    execute(address, "UPDATE sketches SET content = :blob", blob=b"oops" * 99)
    assert "index is damaged" in gallery.check()[0]
    with pytest.raises(GalleryError, match="gallery rebuild"):
        gallery.identify(photo_of("Ana", "side-lit"))
    gallery.remove("Bo")
    assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"
    assert gallery.check() == []


def test_another_pipeline_is_an_error_that_points_to_rebuild(gallery, address):
    for other in ("paper", "fused"):
        with pytest.raises(GalleryError, match=f"rebuild --pipeline {other}"):
            Gallery(address, pipeline=other)
    with Gallery(f"sqlite:///{address}" if gallery.path else address, pipeline="nis") as same:
        assert len(same.people()) == 5


@pytest.mark.file_only
def test_a_gallery_cannot_name_code_or_files_to_load(gallery):
    execute(gallery.path, "UPDATE settings SET pipeline_name = 'own.toml'")
    stages = "UPDATE settings SET pipeline_stages = json_set(pipeline_stages, :at, :to)"
    execute(gallery.path, stages, at="$.correct.model", to=str(photo_of("Ana", "even")))
    with pytest.raises(PipelineError, match="not the path of a model"):
        gallery.identify(photo_of("Ana", "even"))
    execute(gallery.path, stages, at="$.detect.stage", to="antigravity:fly")
    with pytest.raises(PipelineError, match="no detect stage 'antigravity:fly' is installed"):
        gallery.identify(photo_of("Ana", "even"))


def test_a_damaged_sample_stops_an_export_and_can_be_removed_to_let_an_upgrade_through(
    gallery, address, tmp_path
):
    gallery.enroll("Bo", photo_of("Bo", "backlit"))
    execute(address, "UPDATE samples SET crop = :blob WHERE id = 6", blob=b"0")
    execute(address, "UPDATE settings SET fingerprint = 'older'")
    with Gallery(address) as older:
        with pytest.raises(GalleryError, match="sample 6 is damaged"):
            older.export(tmp_path / "all.zip")
        with pytest.raises(GalleryError, match="cannot rebuild Bo"):
            older.identify(photo_of("Bo", "side-lit"))
        older.remove("Bo", sample=6)
        assert older.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
    assert not (tmp_path / "all.zip").exists()


def test_rebuild_does_not_undo_another_processs_choice(gallery, address):
    with Gallery(address, pipeline=Pipeline("nis")) as stale:
        gallery.rebuild("paper")
        stale.rebuild()
    assert gallery.info().pipeline == "paper"


@pytest.mark.file_only
def test_check_reports_unreadable_settings(gallery):
    execute(gallery.path, "UPDATE settings SET pipeline_stages = '{'")
    assert run("gallery", "check").code == 1
