"""The tree of commands."""

from typing import Annotated

import typer

import facenis
from facenis.cli import (
    changing,
    enrolling,
    installing,
    looking,
    measuring,
    picturing,
    recognising,
    resident,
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


app.command()(picturing.demo)
app.command()(enrolling.enroll)
app.command("import")(enrolling.import_people)
app.command()(recognising.identify)
app.command()(recognising.verify)
app.command()(resident.watch)
app.command()(resident.serve)
app.command()(picturing.explain)
app.command()(picturing.correct)
app.command()(measuring.evaluate)
app.command()(measuring.calibrate)
app.command()(installing.plugins)

_gallery = _group("gallery", "Look at, change, back up and erase what is enrolled.")
_gallery.command("list")(looking.list_people)
for _command in (looking.info, looking.show, looking.check, looking.audit, changing.rename):
    _gallery.command()(_command)
for _change in (changing.merge, changing.remove, changing.expire, changing.purge, changing.rate):
    _gallery.command()(_change)
for _transfer in (changing.rebuild, changing.export, changing.restore):
    _gallery.command()(_transfer)

_models = _group("models", "The deep model that the fused pipeline needs.")
_models.command("list")(installing.list_models)
_models.command()(installing.install)
_group("canonical", "The canonical eigenspaces.").command()(installing.train)
