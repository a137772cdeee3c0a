"""Every command, library call and route, as jobs to time. `growth` sets their folder up.

It holds `people/`, `photo.jpg`, and the gallery. Each job leaves the gallery as the next expects.
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import facenis
from benchmarks.common import FACENIS, seconds
from benchmarks.service import connect, serving

_CENTRE = ["--face", "center"]
_REPEATS = 5


def commands(person: str, newcomer: list[Path]) -> dict[str, float]:
    """Seconds for the whole process. `import` comes first, and makes the gallery."""
    photo, picture = ["photo.jpg", *_CENTRE], ["--output", "out.png"]
    changes = [
        ["import", "people", *_CENTRE],
        ["enroll", "new", *newcomer[:1], *_CENTRE],
        ["gallery rename", "new", "newer"],
        ["gallery expire", "newer", "2020-01-01"],
        ["gallery purge", "--yes"],
        ["calibrate"],
        ["gallery rebuild"],
        ["gallery export", "all.zip"],
        ["gallery restore", "all.zip", "--gallery", "restored"],
        ["gallery merge", *sorted(p.name for p in Path("people").iterdir())[-2:], "--yes"],
        ["gallery remove", max(p.name for p in Path("people").iterdir()), "--yes"],
        ["gallery audit"],
        ["evaluate", "people"],
        ["canonical train", "people", "--output", "canonical.npz"],
        ["detect", "people"],
        ["identify", "people"],
    ]
    questions = [
        ["verify", person, *photo],
        ["explain", *photo, *picture],
        ["compare", "photo.jpg", *photo],
        ["correct", *photo, *picture],
        *([f"gallery {report}"] for report in ("info", "list", "check")),
        ["gallery rate", "default"],
        ["gallery show", person],
        *([other] for other in ("demo", "plugins", "models list")),
    ]
    return {
        f"`{name}`": seconds([FACENIS, *name.split(), *rest], runs=runs)
        for jobs, runs in ((changes, 1), (questions, 3))
        for name, *rest in jobs
    }


def calls(gallery: facenis.Gallery, person: str, newcomer: list[Path]) -> dict[str, float]:
    def enroll_and_remove() -> None:
        gallery.enroll("new", newcomer[0], face="center")
        gallery.remove("new")

    centre = {"face": "center"}
    jobs = {
        "`identify`": lambda: gallery.identify("photo.jpg"),
        "`verify`": lambda: gallery.verify(person, "photo.jpg", **centre),
        "`explain`": lambda: gallery.explain("photo.jpg", **centre),
        "`correct`, with `person`": lambda: gallery.correct("photo.jpg", person=person, **centre),
        "`enroll`, then `remove`": enroll_and_remove,
        "`people`": gallery.people,
        "`profile`": lambda: gallery.profile(person),
        "`eigenfaces`": lambda: gallery.eigenfaces(person),
        "`visits`": gallery.visits,
        "`attendance`": gallery.attendance,
        "`facenis.detect`": lambda: facenis.detect("photo.jpg"),
        "`facenis.embed`": lambda: facenis.embed("photo.jpg"),
        "`facenis.compare`": lambda: facenis.compare("photo.jpg", "photo.jpg", **centre),
    }
    taken = {name: _median(job) for name, job in jobs.items()}
    return taken | {"`identify_many`": _once(lambda: list(gallery.identify_many("people")))}


def routes(gallery: facenis.Gallery, person: str, newcomer: list[Path]) -> dict[str, float]:
    photo, portrait = Path("photo.jpg").read_bytes(), newcomer[0].read_bytes()
    with serving(gallery.path) as (link, _), connect(link) as client:

        def post(path: str, content: bytes, **fields: str) -> Callable[[], object]:
            form = {"files": {"photo": content}, "data": fields}
            return lambda: client.post(path, **form).raise_for_status()

        def get(path: str) -> Callable[[], object]:
            return lambda: client.get(path.replace("NAME", person)).raise_for_status()

        def enrol_rename_and_delete() -> None:
            post("/people", portrait, person="new", face="center")()
            names = {"person": (None, "new"), "to": (None, "newer")}
            client.post("/rename", files=names).raise_for_status()
            client.delete("/people/newer").raise_for_status()

        pages = ["/people", "/people/NAME", "/portraits/NAME", "/gallery", "/setup", "/health"]
        jobs = {
            **{f"`POST {path}`": post(path, photo) for path in ("/identify", "/greet", "/preview")},
            "`POST /verify`": post("/verify", photo, person=person, face="center"),
            "`POST /explain`": post("/explain", photo, face="center"),
            "`POST /people`, `/rename`, then `DELETE`": enrol_rename_and_delete,
            **{f"`GET {path}`": get(path) for path in (*pages, "/visits", "/visits/daily")},
        }
        taken = {name: _median(job) for name, job in jobs.items()}
        return taken | {"`GET /audit`": _once(get("/audit"))}


def _median(job: Callable[[], object]) -> float:
    job()  # the first call loads what it needs
    return statistics.median(_once(job) for _ in range(_REPEATS))


def _once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start
