"""demo."""

from pathlib import Path

import typer

from facenis.cli import options
from facenis.cli.options import Format, check_picture
from facenis.cli.output import say
from facenis.cli.results import ResultPrinter


def demo(
    output: options.Picture = Path("facenis-demo.png"),
    output_format: options.FormatOption = Format.table,
) -> None:
    """Enrol rendered people from one photo each, then find them in harsh light."""
    from facenis.demo import run_demo

    check_picture(output)
    say("Enrolling five rendered people from one photo each, and leaving out a stranger.")
    trials = run_demo(output)
    printer = ResultPrinter(output_format, 3, max(len(t.result.path or "") for t in trials))
    for trial in trials:
        printer(trial.result)
    right = sum(trial.is_right for trial in trials)
    say(f"{right} of {len(trials)} answers are right. The picture is {output.absolute()}")
    raise typer.Exit(0 if right == len(trials) else 1)
