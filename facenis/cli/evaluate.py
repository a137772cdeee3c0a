"""evaluate and calibrate."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, chosen_workers, open_gallery
from facenis.cli.output import Printer, counted, print_records, progress_bar, say
from facenis.core.errors import InputError
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE
from facenis.io.output import check_output

if TYPE_CHECKING:
    from facenis.evaluation import Summary


def evaluate(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="PROTOCOL.csv|FOLDER",
            help="A CSV of path,person,role (and group, cropped), or FOLDER/<person>/*.",
        ),
    ],
    pipelines: Annotated[
        list[str] | None,
        typer.Option("--pipeline", metavar="NAME|FILE", help="Repeat it to compare several."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write curves and the worst mistakes.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write every score.")
    ] = None,
    enroll: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="For a folder: enrol each person's first N photos."),
    ] = 1,
    cropped: options.Cropped = False,
    false_match_rate: options.Rate = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Measure pipelines on labelled photos. No gallery is touched."""
    from facenis import evaluation
    from facenis.pipeline.pipeline import Pipeline

    protocol = evaluation.read_protocol(source, cropped=cropped, photos_to_enrol=enroll)
    inputs = [source, *(pipelines or []), *(s.path for s in protocol.enrolled + protocol.probes)]
    for output in filter(None, (report, scores)):
        check_output(output, inputs)
    if report and scores and report.resolve() == scores.resolve():
        raise InputError("--report and --scores name the same file")

    rate, runs = false_match_rate or DEFAULT_FALSE_MATCH_RATE, []
    for pipeline in [Pipeline(name) for name in pipelines or []] or [Pipeline()]:
        with (
            chosen_workers(workers, scheduler, protocol.probes, pipeline.name) as crew,
            progress_bar("Evaluating") as progress,
        ):
            runs.append(
                evaluation.evaluate(
                    protocol, pipeline, false_match_rate=rate, workers=crew, progress=progress
                )
            )
        if runs[-1].policy.calibration is None:
            say(
                f"{pipeline.name} has too few people to calibrate on, so it names nobody: "
                "compare rank-1 and FNIR."
            )
    _print_summaries(output_format, [s for run in runs for s in evaluation.summarize(run)])
    if report:
        evaluation.write_report(runs, report)
        say(f"The report is {report}")
    if scores:
        evaluation.write_scores(runs, scores)
    errors = [o for o in runs[0].not_enrolled + runs[0].outcomes if o.status == "error"]
    if errors:
        first = f"{errors[0].shot.path}: {errors[0].reason}"
        say(f"{counted(len(errors), 'photo')} could not be read, and count as misses. {first}")
    raise typer.Exit(1 if errors else 0)


def _print_summaries(output_format: Format, summaries: list["Summary"]) -> None:
    if output_format is Format.table:
        shown = [key for key in summaries[0].rates if any(s.rates[key] for s in summaries)]
        rows = [{**vars(summary), **summary.rates} for summary in summaries]
        print_records(output_format, rows, ["pipeline", "group", "probes", *shown])
        say("Percentages, with 95% intervals. A face not found is a miss.")
        return
    printer = Printer(output_format, {})
    for summary in summaries:
        cells: dict[str, object] = {k: v for k, v in vars(summary).items() if k != "rates"}
        for key, rate in summary.rates.items():
            for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high")):
                cells[key + suffix] = rate and round(getattr(rate, part), 5)
        printer(summary.to_dict(), cells=cells)


def calibrate(
    strangers: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Photos, or a folder, of people who are not enrolled."),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the bundled one.")] = False,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    false_match_rate: options.Rate = None,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Fit a new pipeline to this gallery, or tighten a bundled one. A rate given is stored."""
    with open_gallery(gallery, pipeline) as people, progress_bar("Calibrating") as progress:
        if reset:
            people.reset_calibration()
            return say("The gallery has no calibration of its own now.")
        report = people.calibrate(
            strangers or [],
            cropped=cropped,
            false_match_rate=false_match_rate,
            workers=workers,
            progress=progress,
        )
    record = asdict(report) | {"supported": report.supported}
    print_records(output_format, [record], ["false_match_rate", "faces", "faces_needed", "stored"])
    for problem in report.unreadable:
        say(f"Skipped {problem}")
    if report.pairs_left_out:
        pairs = counted(report.pairs_left_out, "pair")
        say(f"Left out {pairs} so alike that they seem one person: try `facenis gallery audit`.")
    if not report.supported:
        say(
            f"Too few photos to support a rate of {100 * report.false_match_rate:g}%: that takes "
            f"{report.faces_needed} faces, and there are {report.faces}. --strangers adds photos."
        )
    if not report.stored:
        say(
            "Strangers score no higher here than the calibration allows for, so it stays as it was."
        )
    raise typer.Exit(1 if report.unreadable else 0)
