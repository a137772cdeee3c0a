"""models and plugins: what pipelines are made of."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format
from facenis.cli.output import print_records, say
from facenis.core import bundled
from facenis.core.errors import ModelError, PipelineError
from facenis.models import install

if TYPE_CHECKING:
    from facenis.api import Gallery

TO_FUSED = "`facenis gallery rebuild --pipeline fused` converts a gallery."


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
    shipped = [
        bundled.DETECTOR,
        bundled.LANDMARKS,
        bundled.OCCLUSION,
        bundled.CANONICAL,
        bundled.SFACE_SPACE,
        bundled.CROWD,
    ]
    records = [
        {
            "model": path.stem,
            "bundled": path in shipped,
            "installed": path.is_file(),
            "path": str(path),
        }
        for path in [*shipped, *(model.path for model in install.PUBLISHED)]
    ]
    print_records(output_format, records)


def install_models(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FOLDER", help="Take the files, under their maker's names, from here."
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="URL", help="Download them from this folder of a mirror.")
    ] = None,
    resnet: Annotated[
        bool,
        typer.Option("--resnet", help="Get dlib's network (22 MB) instead, for the resnet stage."),
    ] = False,
) -> None:
    """Download YuNet and SFace (11 MB; MIT and Apache-2.0) from their maker, and check them."""
    for model in () if source else (install.RESNET,) if resnet else install.FOR_FUSED:
        say(f"Downloading {model.download_name}")
    folder = install.install_models(source, url=url, resnet=resnet)
    installed = ", ".join(model.name for model in install.PUBLISHED if model.path.is_file())
    say(f"Installed in {folder}: {installed}.")
    if install.has_fused_models():
        say(f"New galleries now use `fused`. {TO_FUSED}")
    elif not resnet:
        missing = " and ".join(m.file_name for m in install.FOR_FUSED if not m.path.is_file())
        say(f"`fused` still needs {missing}.")


def offer_models() -> None:
    """Before a gallery is created with the default pipeline: at a terminal, ask to download."""
    if install.has_fused_models() or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return
    say("Without YuNet and SFace, facenis misses many people, even those who face the camera.")
    if typer.confirm("Download them now from huggingface.co (11 MB)?", default=True, err=True):
        try:
            say(f"Installed in {install.install_models()}.")
        except ModelError as error:
            say(f"Going on without them: {error}.")


def advise_fused(people: "Gallery") -> None:
    """Tell the owner of a `nis` gallery, which may have been made before the models came."""
    if install.has_fused_models() and people.pipeline_name == "nis":
        say(f"This gallery uses `nis`, and `fused` would recognise far more people. {TO_FUSED}")
