import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from facenis import PhotoError
from facenis.demo import photo_of
from facenis.io import memory
from facenis.io.photos import is_large, load_photo
from facenis.server import create_app, new_token

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

# A child's ru_maxrss would start from its parent's.
PRELUDE = """import resource, sys
from facenis.io.photos import load_photo
def status(field):
    return 1024 * int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
"""


def blank_png(mode, side):
    file = io.BytesIO()
    Image.new(mode, (side, side)).save(file, "PNG", compress_level=1)
    return file.getvalue()


@pytest.fixture(scope="module")
def large():
    content = blank_png("L", 7000)
    assert is_large(content)
    return content


def in_a_process(code, photo):
    command = [sys.executable, "-c", PRELUDE + code]
    return subprocess.run(command, input=photo, capture_output=True, check=False)


@on_linux
@pytest.mark.parametrize("mode", ["I;16", "RGBA"])
def test_a_large_photo_is_never_copied_whole(mode):
    code = "before = status('VmHWM'); load_photo(sys.stdin.buffer.read())\n"
    done = in_a_process(code + "print(status('VmHWM') - before)", blank_png(mode, 8000))
    assert int(done.stdout) < 7 * 8000**2


@on_linux
def test_running_out_of_memory_is_not_called_damage(large):
    code = "resource.setrlimit(resource.RLIMIT_AS, (status('VmSize') + 20_000_000, -1))\n"
    done = in_a_process(code + "load_photo(sys.stdin.buffer.read())", large)
    assert b"PhotoError: there is not enough free memory" in done.stderr


def test_a_photo_that_would_need_too_much_is_refused_from_its_header():
    header_only = b"P6 14000 14000 65535\n" + bytes(99)
    with pytest.raises(PhotoError, match=r"needs .* GB of memory"):
        load_photo(header_only, whole=True)


def test_large_photos_take_turns_and_a_failure_gives_its_share_back():
    budget, share = memory.MemoryBudget(3 * memory.SMALL_BYTES), 2 * memory.SMALL_BYTES
    inside, most = [], []

    def read(_):
        with budget.reserved(share):
            inside.append(1)
            threading.Event().wait(0.01)  # lets the others try
            most.append(len(inside))
            inside.pop()
            raise PhotoError

    with ThreadPoolExecutor(4) as pool:
        wait([pool.submit(read, number) for number in range(8)])
    assert most == [1] * 8


def test_a_small_request_is_answered_while_large_ones_wait_for_memory(gallery, large, monkeypatch):
    token, arrived, reserved = new_token(), threading.Event(), memory.reserved

    def announced(size):
        arrived.set()
        return reserved(size)

    app, headers = create_app(gallery, token, workers=1), {"Authorization": f"Bearer {token}"}
    small = photo_of("Ana", "side-lit").read_bytes()
    with TestClient(app, headers=headers) as client, ThreadPoolExecutor(3) as pool:

        def identify(photo):
            return client.post("/identify", files={"photo": photo}).json()[0]["status"]

        with ExitStack() as all_the_memory:
            all_the_memory.enter_context(reserved(memory.MOST_BYTES))
            monkeypatch.setattr(memory, "reserved", announced)
            waiting = [pool.submit(identify, large) for _ in range(2)]
            arrived.wait()
            assert pool.submit(identify, small).result(timeout=120) == "match"
            assert not any(answer.done() for answer in waiting)
        assert [answer.result() for answer in waiting] == ["no_face"] * 2
