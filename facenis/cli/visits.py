"""visits."""

from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facenis.cli import options
from facenis.cli.options import Format, open_gallery
from facenis.cli.output import confirm, counted, print_records, say
from facenis.core.dates import parse_day

if TYPE_CHECKING:
    from facenis.api import Gallery


def visits(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only at this camera.")] = None,
    day: Annotated[
        str | None, typer.Option("--date", metavar="DAY", help="A date, today or yesterday.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DAY", help="From this day on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DAY", help="Up to and on this day.")] = None,
    daily: Annotated[
        bool, typer.Option("--daily", help="Each person's first and last sighting of each day.")
    ] = False,
    keep_days: Annotated[
        int | None,
        typer.Option(metavar="N", help="List nothing, but set how long visits are kept."),
    ] = None,
    yes: options.Yes = False,
    gallery: options.GalleryPath = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """List the visit log, which `watch --log` and `serve` keep of enrolled people."""
    if day and (since or until):
        raise typer.BadParameter("give --date, or else --since and --until")
    first, last = (_day(text) for text in (day or since, day or until))
    with open_gallery(gallery) as people:
        if keep_days is not None:
            return _keep(people, keep_days, yes)
        read = people.attendance if daily else people.visits
        records = [asdict(row) for row in read(person, camera=camera, since=first, until=last)]
        spell = _for_a_table if output_format is Format.table else _in_iso_8601
        print_records(output_format, [spell(record) for record in records])
        hint = "" if records else " Only `watch --log`, and `serve` with a [log], add to it."
        return say(f"The log keeps {counted(people.log_days, 'day')}.{hint}")


def _day(text: str | None) -> date | None:
    return None if text is None else parse_day(text)


def _in_iso_8601(record: dict[str, Any]) -> dict[str, Any]:
    return {k: v.isoformat() if isinstance(v, date) else v for k, v in record.items()}


def _for_a_table(record: dict[str, Any]) -> dict[str, Any]:
    """Whole seconds, and no visit's id or score."""
    pattern = "%H:%M:%S" if "day" in record else "%Y-%m-%d %H:%M:%S"
    times = {k: f"{v:{pattern}}" for k, v in record.items() if isinstance(v, datetime)}
    return {k: v for k, v in (record | times).items() if k not in ("id", "score")}


def _keep(people: "Gallery", days: int, yes: bool) -> None:
    from facenis.gallery.visit_log import check_days

    horizon = datetime.now(UTC) - timedelta(days=check_days(days))
    if older := sum(visit.ended_at < horizon for visit in people.visits()):
        confirm(f"Erase {counted(older, 'older visit')}?", yes)
    people.set_log_days(days)
    say(f"The log keeps {counted(days, 'day')}.")
