import csv
import io
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from helpers import image, run, run_python, side_by_side
from PIL import Image

from facenis.demo import photo_of


def test_the_demo_gets_everything_right_and_touches_no_gallery(tmp_path):
    done = run("demo", cwd=tmp_path, env={"FACENIS_GALLERY": str(tmp_path / "mine.db")})
    assert (done.code, "18 of 18" in done.err) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["facenis-demo.png"]
    assert Image.open(tmp_path / "facenis-demo.png").width > 1000


@pytest.mark.usefixtures("gallery")
def test_identify_prints_a_line_for_each_face_in_order_and_goes_on_after_errors(tmp_path):
    side_by_side("Bo", "stranger").save(tmp_path / "two, люди.png")
    Image.new("L", (99, 99)).save(tmp_path / "wall.png")
    (tmp_path / "empty.jpg").touch()
    given = ["./wall.png", "empty.jpg", "two, люди.png", "gone.jpg"]
    done = run("identify", *given, "--format", "jsonl", "--top", 2, cwd=tmp_path)
    assert done.code == 1
    assert [(line["path"], line["status"], line["person"]) for line in done.lines] == [
        ("./wall.png", "no_face", None),
        ("empty.jpg", "error", None),
        ("two, люди.png", "match", "Bo"),
        ("two, люди.png", "unknown", None),
        ("gone.jpg", "error", None),
    ]
    match = done.lines[2]
    assert list(match) == ["path", "status", "person", "box", "candidates", "reason"]
    assert list(match["box"]) == ["left", "top", "right", "bottom"]
    assert match["candidates"][0]["score"] > match["candidates"][1]["score"]
    assert [line["reason"] is None for line in done.lines] == [False, False, True, False, False]
    assert (done.lines[0]["box"], done.lines[0]["candidates"]) == (None, [])


@pytest.mark.usefixtures("gallery")
def test_workers_do_not_change_the_answers():
    folder = photo_of("Ana", "even").parents[1]
    one, many = (run("identify", folder, "--workers", n, "--format", "csv") for n in (1, 4))
    assert (one.code, one.out.count("\n")) == (0, 25)
    assert one.out == many.out


def test_a_mistyped_gallery_is_an_error_and_is_not_created(tmp_path):
    for command in (["identify", photo_of("Ana", "even")], ["gallery", "list"]):
        done = run(*command, "--gallery", tmp_path / "typo.db")
        assert (done.code, done.out, str(tmp_path / "typo.db") in done.err) == (2, "", True)
    bad = run(
        "enroll",
        "Ana",
        photo_of("Ana", "even"),
        "--gallery",
        tmp_path / "a.db",
        "--pipeline",
        "nsi",
    )
    assert (bad.code, "paper, nis, fused" in bad.err) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("gallery")
def test_verify_exits_0_only_on_a_match(tmp_path):
    photo, pair = photo_of("Ana", "side-lit"), tmp_path / "pair.png"
    side_by_side("Ana", "Bo").save(pair)
    attempts = [
        ["Ana", photo],
        ["Bo", photo],
        ["Nobody", photo],
        ["Ana", pair],
        ["Ana", pair, "--face", 1],
    ]
    assert [run("verify", *attempt).code for attempt in attempts] == [0, 1, 2, 1, 0]


def test_names_and_paths_stay_text(gallery, tmp_path):
    name = '=HYPERLINK("x"),[bold]<b>'
    gallery.rename("Ana", name)
    image("Ana").save(tmp_path / "-\x1b[31m.png")
    table = run("identify", tmp_path / "-\x1b[31m.png").out
    assert (name in table, "\x1b" in table) == (True, False)
    [row] = csv.DictReader(
        io.StringIO(run("identify", photo_of("Ana", "even"), "--format", "csv").out)
    )
    assert row["person"] == row["candidate_1"] == f"'{name}"


@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("command", [["--help"], ["gallery", "list"]])
def test_light_commands_import_no_vision_library(command):
    imports = run(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    modules = {line.rsplit("|", 1)[-1].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert not modules & {"cv2", "dlib", "numpy", "PIL", "alembic"}


@pytest.mark.usefixtures("gallery")
def test_a_terminal_gets_a_progress_bar_while_results_still_reach_their_pipe():
    leader, follower = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "facenis", "identify", photo_of("Bo", "even").parent]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=follower, env=environment
    ) as child:
        os.close(follower)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(leader, 65536):
                shown += chunk
        assert child.stdout.read().count(b"match") == 4
    assert b"Identifying" in shown


@pytest.mark.usefixtures("gallery")
def test_recognising_opens_no_socket():
    script = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, file=sys.stderr))
from facenis.cli import main
main()"""
    command = [sys.executable, "-c", script, "identify", photo_of("Bo", "even")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("Bo" in done.stdout, done.stderr) == (True, "")


@pytest.mark.usefixtures("deep_model")
def test_a_command_loads_no_large_library_that_it_does_not_use(tmp_path):
    def loaded(*command):
        setup = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
        done = run_python(setup, *command, "--gallery", tmp_path / "new.db")
        large = {"alembic", "av", "cv2", "numkong", "onnx", "rich", "scipy", "multiprocessing"}
        return done.code, large & set(done.err.split())

    for person in ("Ana", "Bo"):
        assert loaded("enroll", person, photo_of(person, "even")) == (0, {"cv2"})
    assert loaded("identify", photo_of("Ana", "side-lit")) == (0, {"cv2"})
    assert loaded("gallery", "remove", "Ana", "--yes") == (0, set())
