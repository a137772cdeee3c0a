"""The tree of commands."""

from typing import Annotated

import typer

import facenis
from facenis.cli import (
    compare,
    correct,
    demo,
    enroll,
    evaluate,
    gallery,
    gallery_reports,
    identify,
    models,
    serve,
    visits,
    watch,
)

app = typer.Typer(
    help="Recognise enrolled people in bad light, offline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, names and URLs among them
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"facenis {facenis.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


def _group(name: str, about: str) -> typer.Typer:
    group = typer.Typer(help=about, no_args_is_help=True)
    app.add_typer(group, name=name)
    return group


app.command()(demo.demo)
app.command()(enroll.enroll)
app.command("import")(enroll.import_people)
app.command()(identify.identify)
app.command()(identify.verify)
app.command()(compare.compare)
app.command()(compare.detect)
app.command()(watch.watch)
app.command()(visits.visits)
app.command()(serve.serve)
app.command()(identify.explain)
app.command()(correct.correct)
app.command()(evaluate.evaluate)
app.command()(evaluate.calibrate)
app.command()(models.plugins)

_gallery = _group("gallery", "Look at, change, back up and erase what is enrolled.")
_gallery.command("list")(gallery_reports.list_people)
for _command in (
    gallery_reports.info,
    gallery_reports.show,
    gallery_reports.check,
    gallery_reports.audit,
    gallery.rename,
):
    _gallery.command()(_command)
for _change in (gallery.merge, gallery.remove, gallery.expire, gallery.purge, gallery.rate):
    _gallery.command()(_change)
for _transfer in (gallery.rebuild, gallery.export, gallery.restore):
    _gallery.command()(_transfer)

_models = _group("models", "The networks that the fused pipeline needs.")
_models.command("list")(models.list_models)
_models.command("install")(models.install_models)
_group("canonical", "The canonical eigenspaces.").command()(correct.train)
