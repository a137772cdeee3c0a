import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
import sqlalchemy as sa
from helpers import PEOPLE, calibrate_for_good

from facenis import Gallery, GalleryError
from facenis.demo import photo_of
from facenis.gallery.sqlite import file_uri


@pytest.fixture
def in_memory():
    with Gallery(":memory:", create=True, pipeline="nis") as gallery:
        yield gallery


def test_threads_share_a_gallery_in_memory_and_no_file_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gallery(":memory:", create=True) as gallery, ThreadPoolExecutor(5) as pool:

        def enrol_and_find(person):
            gallery.enroll(person, photo_of(person, "even"))
            return gallery.identify(photo_of(person, "side-lit"))[0].person

        assert list(pool.map(enrol_and_find, PEOPLE)) == PEOPLE
        assert (gallery.path, gallery.location, list(tmp_path.iterdir())) == (None, ":memory:", [])
        with Gallery("sqlite:///:memory:", create=True) as another:
            assert another.people() == []
    with pytest.raises(GalleryError, match="closed"):
        gallery.people()
    with pytest.raises(GalleryError, match="no gallery"):
        Gallery(":memory:")


def test_a_gallery_in_memory_can_be_looked_after_and_exported(in_memory, tmp_path):
    for person in PEOPLE:
        in_memory.enroll(person, photo_of(person, "even"), photo_of(person, "backlit"))
    calibrate_for_good(in_memory)
    assert (in_memory.audit(workers=2), in_memory.check()) == ([], [])
    assert in_memory.explain(photo_of("Ana", "side-lit")).result.person == "Ana"
    in_memory.remove("Ana")
    in_memory.merge("Bo", "Chen")
    in_memory.rebuild(workers=2)
    assert (in_memory.info().samples, in_memory.info().bytes > 10**5) == (8, True)
    in_memory.export(tmp_path / "all.zip")
    assert Gallery.restore(tmp_path / "all.zip", tmp_path / "kept.db") == PEOPLE[2:]


def test_an_interrupted_query_does_not_lose_a_gallery_in_memory(in_memory):
    in_memory.enroll("Ana", photo_of("Ana", "even"))

    def interrupt(*_):
        raise KeyboardInterrupt

    sa.event.listen(in_memory._store.database.engine, "do_execute", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt):
        in_memory.people()
    assert [person.name for person in in_memory.people()] == ["Ana"]


def test_a_windows_path_is_a_uri_with_no_host(tmp_path):
    assert file_uri(PureWindowsPath(r"\\nas\our share\g.db")) == "file:////nas/our%20share/g.db"
    assert file_uri(PureWindowsPath(r"C:\a#1\g.db")) == "file:///C:/a%231/g.db"
    # POSIX takes a path with two slashes too, so SQLite itself can be asked.
    with closing(sqlite3.connect(file_uri(PureWindowsPath(f"/{tmp_path}/g.db")), uri=True)):
        assert (tmp_path / "g.db").exists()


def test_a_gallerys_folder_may_have_any_name(tmp_path):
    for name in ("Ana's ?#% ë", "latin-\udceb"):
        with Gallery(tmp_path / name / "g.db", create=True, pipeline="nis") as gallery:
            gallery.enroll("Ana", photo_of("Ana", "even"))
            gallery.remove("Ana")
            assert gallery.people() == []
