import csv
import re

import numpy as np
import pytest
from helpers import LIGHTS, album, run
from PIL import Image

from facenis import InputError, evaluate
from facenis.demo import photo_of
from facenis.evaluation import read_protocol, summarize
from facenis.evaluation.metrics import rate
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import Outcome

LIAR = "<script>Bo</script>"


@pytest.fixture
def protocol(tmp_path):
    """Of five probes of enrolled people, one has no face and one is mislabelled."""
    Image.new("L", (80, 80)).save(tmp_path / "wall.png")
    rows = [
        (photo_of("Ana", "even"), "Ana", "enroll", ""),
        (photo_of("Bo", "even"), LIAR, "Enroll", ""),
        (photo_of("Ana", "side-lit"), "ana", "probe", "side"),
        (photo_of("Bo", "side-lit"), LIAR, "probe", "side"),
        (photo_of("Ana", "backlit"), "Ana", "probe", "back"),
        (photo_of("Ana", "under-exposed"), LIAR, "probe", "back"),
        ("wall.png", "Ana", "probe", "back"),
        *(
            (photo_of(p, light), p, "probe", "side")
            for p in ("Chen", "Dara", "Eli")
            for light in LIGHTS
        ),
    ]
    with (tmp_path / "protocol.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "person", "role", "group"), *rows])
    return tmp_path / "protocol.csv"


def test_the_counts_are_right_and_a_face_not_found_is_a_miss(protocol):
    overall, back, side = summarize(evaluate(protocol, "nis"))
    assert {key: r and (r.count, r.total) for key, r in overall.rates.items()} == {
        "found": (16, 17),
        "rank_1": (3, 5),
        "named_rightly": (3, 5),
        "named_wrongly": (1, 5),
        "strangers_named": (0, 12),
        "fnir_at_fpir_10": (2, 5),
        "fnir_at_fpir_1": None,
    }
    assert (back.rates["rank_1"].count, side.rates["rank_1"].value) == (1, 1)


def test_one_report_compares_pipelines_and_stands_alone(protocol, tmp_path):
    page, scores = tmp_path / "report.html", tmp_path / "scores.csv"
    done = run(
        *("evaluate", protocol, "--pipeline", "nis", "--pipeline", "paper"),
        *("--report", page, "--scores", scores, "--format", "jsonl"),
    )
    assert [line["pipeline"] for line in done.lines] == ["nis"] * 3 + ["paper"] * 3
    html = page.read_text(encoding="utf-8")
    assert (html.count("<polyline"), "Given a wrong name (1)" in html) == (4, True)
    assert "<script" not in html
    assert set(re.findall(r'(?:src|href)="(\w+)', html)) == {"data"}
    assert len(scores.read_text().splitlines()) == 1 + 2 * (16 * 2 + 1)
    assert run("evaluate", protocol, "--scores", protocol).code == 2


def test_a_folder_is_split_into_enrolled_people_and_strangers(tmp_path):
    folder = album(tmp_path / "people", lights=LIGHTS[:3])
    plan = read_protocol(folder, photos_to_enrol=2)
    assert [shot.person for shot in plan.enrolled] == sorted(["Ana", "Bo", "Chen", "Eli"] * 2)
    [row] = csv.DictReader(run("evaluate", folder, "--format", "csv").out.splitlines())
    assert (row["probes"], row["rank_1"], row["strangers_named"]) == ("11", "1.0", "0.0")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,Ana,enroll\na.jpg,Ana,probe", "both enrolled and a probe"),
        ("a.jpg,Ana,enroll\nb.jpg,Ana,test", "line 3: role is 'test'"),
        ("a.jpg,Ana,enroll", "photos to probe"),
    ],
)
def test_an_unsound_protocol_is_refused(tmp_path, rows, cause):
    (tmp_path / "bad.csv").write_text(f"path,person,role\n{rows}")
    with pytest.raises(InputError, match=cause):
        read_protocol(tmp_path / "bad.csv")


def test_intervals_are_wilsons_and_widen_when_errors_go_by_person():
    def interval(people):
        outcomes = [
            Outcome(Shot("", str(p)), False, "match" if n < 80 else "unknown")
            for n, p in enumerate(people)
        ]
        found = rate(outcomes, lambda outcome: outcome.status == "match")
        return found.low, found.high

    assert interval(range(100)) == pytest.approx((0.711, 0.867), abs=0.002)
    assert interval(np.arange(100) // 20)[0] < 0.45
