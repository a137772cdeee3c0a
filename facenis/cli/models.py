"""models and plugins: what pipelines are made of."""

from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format
from facenis.cli.output import print_records, say
from facenis.core import bundled
from facenis.core.errors import PipelineError
from facenis.models import install


def plugins(output_format: options.FormatOption = Format.table) -> None:
    """List every installed stage, with its kind, origin and options."""
    from facenis.pipeline.registry import installed_plugins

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
        for path in [*shipped, install.model_path()]
    ]
    print_records(output_format, records)


def install_models(
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help=f"Take {install.WEIGHTS}[.bz2] from here."),
    ] = None,
    url: Annotated[
        str, typer.Option(metavar="URL", show_default=False, help="Download from this mirror.")
    ] = install.URL,
) -> None:
    """Download dlib's face model (22 MB, public domain) from its maker, and check its digest."""
    if source is None:
        say(f"Downloading {url}")
    say(f"Installed {install.install_models(source, url=url)}")
    say("New galleries now use `fused`; `facenis gallery rebuild --pipeline fused` converts one.")
