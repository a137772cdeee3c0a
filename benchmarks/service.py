"""What `facenis serve` adds to a library call, and how it holds up under sixteen clients."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from benchmarks.common import print_table, protocol_paths, resized
from facenis import Gallery
from facenis.evaluation import read_protocol
from facenis.parallel.threads import without_inner_threads

_CLIENTS, _SECONDS = 16, 60


@contextmanager
def serving(gallery: Path, *options: object) -> Iterator[tuple[str, subprocess.Popen]]:
    """The sign-in link, and the process."""
    command = [sys.executable, "-m", "facenis", "serve", "--port", "0", "--gallery", gallery]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server
        finally:
            server.terminate()


def connect(link: str) -> httpx.Client:
    url, token = link.split("/#token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


def ask(client: httpx.Client, photo: bytes) -> httpx.Response:
    return client.post("/identify", files={"photo": ("photo", photo)})


def overhead(gallery: Gallery, link: str, photos: list[bytes]) -> list[str]:
    """Median milliseconds of the library call and of the request, taken in turns."""
    library, service = [], []
    with connect(link) as client, without_inner_threads():
        for photo in photos:
            for times, call in ((library, gallery.identify), (service, lambda p: ask(client, p))):
                start = time.perf_counter()
                call(photo)
                times.append(1000 * (time.perf_counter() - start))
    return [f"{statistics.median(times):.1f}" for times in (library, service)]


def load(gallery: Gallery, link: str, server: psutil.Process, photos: list[bytes]) -> list:
    expected = [[r.to_dict() | {"path": "photo"} for r in gallery.identify(p)] for p in photos]
    deadline = time.monotonic() + _SECONDS

    def keep_asking(number: int) -> Counter:
        tally, turn = Counter(), 7 * number
        with connect(link) as client:
            while time.monotonic() < deadline:
                turn = (turn + 1) % len(photos)
                tally[ask(client, photos[turn]).json() == expected[turn]] += 1
        return tally

    with ThreadPoolExecutor(_CLIENTS) as pool:
        tallies, megabytes = pool.map(keep_asking, range(_CLIENTS)), []
        for _ in range(4):
            time.sleep(_SECONDS / 4)
            megabytes.append(f"{server.memory_info().rss / 1e6:.0f}")
        tally = sum(tallies, Counter())
    return [tally.total(), tally[False], ", ".join(megabytes)]


def main() -> None:
    protocol = read_protocol(protocol_paths(__doc__)[0])
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery(Path(scratch, "g"), create=True) as gallery,
    ):
        for shot in protocol.enrolled:
            gallery.enroll(shot.person, shot.path, face="center")
        folder = resized(
            [s.path for s in protocol.probes], Path(scratch, "photos"), (640, 480), 120
        )
        photos = [path.read_bytes() for path in sorted(folder.iterdir())]
        with serving(gallery.path) as (link, server):
            row = overhead(gallery, link, photos) + load(
                gallery, link, psutil.Process(server.pid), photos
            )
    heads = ["library, ms", "service, ms", "requests", "wrong or refused", "MB, every 15 s"]
    print_table(heads, [row])


if __name__ == "__main__":
    main()
