"""Looped footage through `facenis serve`, with a webhook that keeps failing.

Each camera plays the video live, at 640×480 and 15 frames a second. The first face of the video
is enrolled, so that the log is written too. Exits 1 if a visit is lost or the memory grows.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import httpx
import psutil

from benchmarks.cameras import camera_showing, receiver
from benchmarks.common import print_table
from benchmarks.service import connect, serving
from facenis import Gallery
from facenis.events.outbox import CAPACITY
from facenis.video.sources import Source

_SIZE, _RATE, _EMPTY_SECONDS = (640, 480), 15, 2
# An outage ends once the queue is half full, since only visits within its bound are promised.
_LONGEST_OUTAGE, _FULLEST_QUEUE = 60, CAPACITY // 2
_MOST_GROWTH = 0.05  # from the second quarter of the run to the last


def footage(video: Path) -> list[bytes]:
    """JPEGs, and then an empty doorway, so that each round's visits end."""
    pictures = []
    for frame in Source(video).frames():
        if frame.time >= len(pictures) / _RATE:
            small = cv2.cvtColor(cv2.resize(frame.pixels, _SIZE), cv2.COLOR_RGB2BGR)
            pictures.append(cv2.imencode(".jpg", small)[1].tobytes())
    return pictures + [cv2.imencode(".jpg", 0 * small)[1].tobytes()] * (_EMPTY_SECONDS * _RATE)


def collect(link: str, announced: list[str], connected: threading.Event) -> None:
    """The ids of the visits in the live stream, which does not pass through the sink's queue."""
    with suppress(httpx.HTTPError), connect(link) as client, client.stream("GET", "/events") as s:
        for kind, data in itertools.pairwise(s.iter_lines()):
            connected.set()
            if kind == "event: visit":
                announced.append(json.loads(data.removeprefix("data: "))["id"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="of footage, over all cameras")
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--pipeline")
    options = parser.parse_args()
    pictures, seconds = footage(options.video), 60 * options.minutes / options.cameras
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        gallery = stack.enter_context(Gallery(folder / "g", create=True, pipeline=options.pipeline))
        any(gallery.enroll("First", p, face="largest")[0].ok for p in pictures[::_RATE])
        hook = stack.enter_context(receiver())
        config = f'[log]\ndays = 1\n[[sink]]\ntype = "webhook"\nurl = "{hook.url}"\n'
        cameras = []
        for number in range(options.cameras):
            cameras.append(stack.enter_context(camera_showing(lambda: pictures[-1], _RATE)))
            config += f'[[camera]]\nname = "{number}"\nsource = "{cameras[-1].url}"\ncooldown = 0\n'
        (folder / "door.toml").write_text(config)
        link, server = stack.enter_context(serving(gallery.path, "--config", folder / "door.toml"))
        client, announced, connected = stack.enter_context(connect(link)), [], threading.Event()
        threading.Thread(target=collect, args=(link, announced, connected), daemon=True).start()
        connected.wait()

        def frames() -> int:
            return sum(camera["frames"] for camera in client.get("/cameras").json())

        start, before, megabytes, longest = time.monotonic(), frames(), [], 0
        for camera in cameras:
            camera.picture = itertools.cycle(pictures).__next__
        hook.status, outage = lambda: 503, start
        while (now := time.monotonic()) < start + seconds:
            waiting = client.get("/sinks").json()[0]["waiting"]
            if waiting <= longest // 10 and hook.status() == 200:
                hook.status, outage = lambda: 503, now
            elif waiting > _FULLEST_QUEUE or now > outage + _LONGEST_OUTAGE:
                hook.status = lambda: 200
            megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
            longest = max(longest, waiting)
            time.sleep(1)
        rate = (frames() - before) / seconds / options.cameras
        hook.status = lambda: 200
        for camera in cameras:
            camera.picture = lambda: pictures[-1]
        time.sleep(2 * _EMPTY_SECONDS)
        server.terminate()  # it delivers what is waiting before it ends
        server.wait()
        lost = len(set(announced) - {visit["id"] for visit in hook.visits})
        logged = len(gallery.visits())
    size = len(megabytes) // 4
    quarters = [statistics.median(megabytes[n * size : (n + 1) * size]) for n in range(4)]
    row = {
        "frames a second, each": f"{rate:.1f}",
        "visits": len(announced),
        "logged": logged,
        "refused requests": len(hook.requests) - len(hook.visits),
        "longest queue": f"{longest} of {CAPACITY}",
        "lost": lost,
        "MB, by quarter": ", ".join(f"{quarter:.0f}" for quarter in quarters),
    }
    print_table(list(row), [list(row.values())])
    sys.exit(bool(lost or not announced or quarters[3] > (1 + _MOST_GROWTH) * quarters[1]))


if __name__ == "__main__":
    main()
