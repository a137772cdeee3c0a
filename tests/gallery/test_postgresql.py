"""What is particular to a gallery on a server."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from helpers import album, needs_postgresql, run

from facenis import Gallery, GalleryError
from facenis.demo import photo_of


@needs_postgresql
def test_the_commands_work_and_never_print_the_password(empty_database, tmp_path):
    people, photo = album(tmp_path / "people", ["Ana", "Bo"]), photo_of("Ana", "side-lit")
    expected = [
        (2, ["identify", photo]),
        (0, ["import", people, "--dry-run"]),
        (2, ["gallery", "list"]),
        (0, ["import", people]),
        (0, ["verify", "Ana", photo]),
        (2, ["identify", photo, "--pipeline", "paper"]),
        (0, ["gallery", "export", tmp_path / "all.zip"]),
        (0, ["gallery", "restore", tmp_path / "all.zip", "--force"]),
        (0, ["gallery", "info"]),
    ]
    runs = [run(*command, "--gallery", empty_database) for _, command in expected]
    assert [done.code for done in runs] == [code for code, _ in expected]
    assert "postgresql://" in runs[-1].out
    password = sa.make_url(empty_database).password
    assert not [done for done in runs if password in done.out + done.err]


@needs_postgresql
def test_a_wrong_password_is_named_as_the_cause_but_not_shown(on_server):
    url = sa.make_url(on_server).set(password="hunter2").render_as_string(hide_password=False)
    with pytest.raises(GalleryError, match="password authentication failed") as failure:
        Gallery(url)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ana:hunter2@{host}/people",
        " postgres://ana:hun%40hunter2@{host}/people",
        "postgresql://ana:hun@hunter2@{host}/people",
        "postgresql://ana@{host}/people?password=hunter2",
        "postgresql://{host}/people?password=hun@hunter2",
        "postgresql://{host}?dbname=people&password=hun@hunter2",
        "postgresql://?password=hunter2@{host}",
        "postgresql://ana:hunter2/people",
        "postgresql:/ana:hunter2@{host}/people",
        "mysql://ana:hunter2@{host}/people",
        "ana:hunter2@{host}/people",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_mistyped_url_gives_its_password_away_or_becomes_a_file(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(GalleryError) as failure:
            Gallery(form.format(host=f"127.0.0.1:{deaf.getsockname()[1]}"), create=True)
    assert "hunter2" not in str(failure.value)
    assert not list(tmp_path.iterdir())


@needs_postgresql
def test_someone_elses_database_is_left_alone(empty_database):
    with psycopg.connect(empty_database, autocommit=True) as database:
        database.execute("CREATE TABLE payroll (name text)")
        with pytest.raises(GalleryError, match="not a facenis gallery"):
            Gallery(empty_database, create=True)
        database.execute("CREATE SCHEMA faces")
    with Gallery(f"{empty_database}?options=-csearch_path=faces", create=True) as gallery:
        assert gallery.enroll("Ana", photo_of("Ana", "even"))[0].ok


@needs_postgresql
def test_of_several_that_create_it_at_once_one_does(empty_database):
    with ThreadPoolExecutor(3) as pool:
        galleries = list(pool.map(lambda _: Gallery(empty_database, create=True), range(3)))
    assert sorted(gallery.created for gallery in galleries) == [False, False, True]
    for gallery in galleries:
        gallery.close()


@needs_postgresql
def test_a_dropped_connection_is_made_again(on_server):
    with Gallery(on_server) as gallery, psycopg.connect(on_server, autocommit=True) as rival:
        assert len(gallery.people()) == 5
        rival.execute(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()"""
        )
        assert len(gallery.people()) == 5
