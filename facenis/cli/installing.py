"""plugins, models and canonical: what pipelines are made of."""

from pathlib import Path
from typing import Annotated

import typer

from facenis import bundled
from facenis.cli import options
from facenis.cli.options import Format, face_choice
from facenis.cli.output import counted, print_records, progress_bar, say
from facenis.errors import PipelineError
from facenis.models import store


def plugins(output_format: options.FormatOption = Format.table) -> None:
    """List every installed stage, with its kind, origin and options."""
    from facenis.stages.registry import installed_plugins

    records = []
    for plugin in installed_plugins():
        defaults, error = {}, None
        try:
            defaults = {
                o.name: "required" if o.required else o.default for o in plugin.options.values()
            }
        except PipelineError as failure:
            error = str(failure)
        spelled = [f"{name}={default}" for name, default in defaults.items()]
        records.append(
            {
                "kind": plugin.kind,
                "name": plugin.name,
                "origin": plugin.origin,
                "options": defaults if output_format is Format.jsonl else spelled,
                "error": error,
            }
        )
    broken = ["error"] if any(record["error"] for record in records) else []
    print_records(output_format, records, ["kind", "name", "origin", "options", *broken])


def list_models(output_format: options.FormatOption = Format.table) -> None:
    """Which models there are, and where."""
    shipped = [bundled.DETECTOR, bundled.LANDMARKS, bundled.CANONICAL, bundled.CROWD]
    records = [
        {
            "model": path.stem,
            "bundled": path in shipped,
            "installed": path.is_file(),
            "path": str(path),
        }
        for path in [*shipped, store.model_path()]
    ]
    print_records(output_format, records)


def install(
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help=f"Take {store.WEIGHTS}[.bz2] from here."),
    ] = None,
    url: Annotated[
        str, typer.Option(metavar="URL", show_default=False, help="Download from this mirror.")
    ] = store.URL,
) -> None:
    """Download dlib's face model (22 MB, public domain) from its maker, and check its digest."""
    if source is None:
        say(f"Downloading {url}")
    say(f"Installed {store.install_models(source, url=url)}")
    say("New galleries now use `fused`; `facenis gallery rebuild --pipeline fused` converts one.")


def train(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="FOLDER/<person>/*, each in several lights.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")],
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    workers: options.Workers = None,
) -> None:
    """Build canonical eigenspaces from your own faces, for a pipeline's [correct] model."""
    from facenis.canonical_training import train_canonical

    with progress_bar("Training") as progress:
        report = train_canonical(
            folder,
            output,
            cropped=cropped,
            face=face_choice(face),
            workers=workers,
            progress=progress,
        )
    for problem in report.skipped:
        say(f"Skipped {problem}")
    people = counted(report.people, "person", "people")
    say(f"Trained on {counted(report.faces, 'face')} of {people}, and wrote {output}")
    say(f"To use it, put model = '{output}' under [correct] in a pipeline's TOML file.")
    raise typer.Exit(1 if report.skipped else 0)
