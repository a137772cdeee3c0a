"""Writes evaluations as one self-contained HTML page, and their raw scores as CSV."""

import base64
import csv
import io
import os
from collections.abc import Sequence
from html import escape

import cv2
import numpy as np

from facenis.core.errors import PhotoError
from facenis.evaluation.charts import chart
from facenis.evaluation.metrics import MEASURES, OVERALL, Rate, cmc_curve, det_curve, summarize
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import Evaluation, Outcome, face_of
from facenis.io.output import replacing, write_atomically
from facenis.io.photos import levels, load_photo
from facenis.io.tabular import inert

_MISTAKES_OF_A_KIND = 6
_PICTURE_HEIGHT = 128
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; text-align: right; border-bottom: 1px solid #dde1e6 }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left }
td { white-space: nowrap }
tr.overall { background: #f2f5f9; font-weight: 600 }
small, figcaption, p { color: #57606a; font-weight: 400 } small { display: block }
.row { display: flex; flex-wrap: wrap; gap: 1.2rem } .row > div { flex: 0 1 32rem }
svg { font-size: 12px } .grid { stroke: #dde1e6 } polyline { fill: none; stroke-width: 2 }
figure { margin: 0; width: 21rem; font-size: 13px; overflow-wrap: anywhere }
figure img { margin-right: 4px; border-radius: 4px; max-width: 10rem; object-fit: cover }
"""


def write_report(evaluations: Sequence[Evaluation], path: str | os.PathLike[str]) -> None:
    """The page holds faces from the protocol, so only its owner may read it."""
    first = evaluations[0]
    title = f"facenis on {escape(first.protocol.name)}"
    strangers = sum(outcome.is_stranger for outcome in first.outcomes)
    page = f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>{title}</title><style>{_STYLE}</style>
<h1>{title}</h1>
<p>{len(first.people)} people enrolled from {len(first.protocol.enrolled)} photos.
{len(first.outcomes)} probes, {strangers} of them of strangers. Names are given at a false-match
rate of {100 * first.policy.false_match_rate:g}%. Figures are percentages with 95% intervals,
and a face not found is a miss.</p>
{_table(evaluations)}<div class="row">{_charts(evaluations)}</div>
{"".join(map(_mistakes, evaluations))}</html>"""
    write_atomically(path, page.encode(errors="replace"))


def write_scores(evaluations: Sequence[Evaluation], path: str | os.PathLike[str]) -> None:
    """A row for each probe and enrolled person; one with no score for a probe with no face."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        writer = csv.writer(text)
        writer.writerow(["pipeline", "path", "person", "group", "candidate", "score"])
        for evaluation in evaluations:
            for outcome in evaluation.outcomes:
                shot = outcome.shot
                probe = [
                    inert(c) for c in (evaluation.pipeline.name, shot.path, shot.person, shot.group)
                ]
                if outcome.scores is None:
                    writer.writerow([*probe, "", ""])
                else:
                    pairs = zip(evaluation.people, outcome.scores.tolist(), strict=True)
                    writer.writerows([*probe, inert(name), round(s, 4)] for name, s in pairs)
        text.detach()


def _table(evaluations: Sequence[Evaluation]) -> str:
    def cell(rate: Rate | None) -> str:
        if rate is None:
            return "<td>–</td>"
        interval = f"{100 * rate.low:.1f}–{100 * rate.high:.1f}"
        figures = f"{100 * rate.value:.1f}<small>{interval}</small>"
        return f'<td title="{rate.count} of {rate.total}">{figures}</td>'

    heads = "".join(
        f"<th>{head}</th>" for head in ["pipeline", "group", "probes", *MEASURES.values()]
    )
    rows = [
        f'<tr class="{"overall" if s.group == OVERALL else "group"}"><td>{escape(s.pipeline)}</td>'
        f"<td>{escape(s.group)}</td><td>{s.probes}</td>{''.join(map(cell, s.rates.values()))}</tr>"
        for evaluation in evaluations
        for s in summarize(evaluation)
    ]
    return f"<table><tr>{heads}</tr>{''.join(rows)}</table>"


def _charts(evaluations: Sequence[Evaluation]) -> str:
    kinds = [
        ("CMC", cmc_curve, "rank", "right person within the rank", False),
        ("DET", det_curve, "strangers named (FPIR)", "enrolled people missed (FNIR)", True),
    ]
    parts = []
    for title, curve_of, x_label, y_label, logarithmic in kinds:
        curves = [(evaluation.pipeline.name, curve_of(evaluation)) for evaluation in evaluations]
        body = "<p>This needs probes of both enrolled people and strangers.</p>"
        if len(curves[0][1][0]):
            body = chart(curves, x_label=x_label, y_label=y_label, logarithmic=logarithmic)
        parts.append(f"<div><h2>{title}</h2>{body}</div>")
    return "".join(parts)


def _mistakes(evaluation: Evaluation) -> str:
    outcomes = sorted(evaluation.outcomes, key=lambda outcome: -outcome.best_score)
    unnamed = [o for o in outcomes if o.scores is not None and o.status != "match"]
    kinds = {
        "Given a wrong name": [o for o in outcomes if o.is_misnamed],
        "Wrong person first, but not named": [
            o for o in unnamed if not o.is_stranger and o.rank != 1
        ],
        "Right person first, but not named": [o for o in reversed(unnamed) if o.rank == 1],
        "No face found": [o for o in [*evaluation.not_enrolled, *outcomes] if o.scores is None],
    }
    sections = [
        f'<h3>{title} ({len(found)})</h3><div class="row">'
        + "".join(_figure(evaluation, outcome) for outcome in found[:_MISTAKES_OF_A_KIND])
        + "</div>"
        for title, found in kinds.items()
        if found
    ]
    body = "".join(sections) or "<p>None.</p>"
    return f"<h2>Worst mistakes of {escape(evaluation.pipeline.name)}</h2>{body}"


def _figure(evaluation: Evaluation, outcome: Outcome) -> str:
    shot = outcome.shot
    pictures = _picture(evaluation, shot)
    caption = f"{shot.person}{' (a stranger)' * outcome.is_stranger}"
    if outcome.best:
        enrolled = next(s for s in evaluation.protocol.enrolled if s.person == outcome.best)
        pictures += _picture(evaluation, enrolled)
        caption += f", beside {outcome.best}: score {outcome.best_score:z.1f}"
    detail = escape(f"{outcome.reason or outcome.status}: {os.path.basename(shot.path)}")
    return f"<figure>{pictures}<figcaption>{escape(caption)}<br>{detail}</figcaption></figure>"


def _picture(evaluation: Evaluation, shot: Shot) -> str:
    try:
        face = face_of(evaluation.pipeline, shot)
        image = face.aligned() if face else levels(load_photo(shot.path).pixels)
    except PhotoError:
        return ""
    size = max(round(image.shape[1] * _PICTURE_HEIGHT / image.shape[0]), 1), _PICTURE_HEIGHT
    small = cv2.resize(image, (min(size[0], 400), size[1]), interpolation=cv2.INTER_AREA)
    pixels = (small[..., ::-1] if small.ndim == 3 else small).round().astype(np.uint8)
    encoded = base64.b64encode(cv2.imencode(".jpg", pixels)[1].tobytes()).decode()
    return f'<img alt="{escape(shot.person)}" src="data:image/jpeg;base64,{encoded}">'
