"""Dates, as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from facenis.core.errors import InputError

_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)\W+(\d\d?)\W+\d{4}")
_EAST_ASIAN_UNITS = str.maketrans("年月日년월일", "-- -- ")
_NEVER = ("never", "none", "no expiry", "n/a", "-")


def parse_expiry(text: str, *, day_first: bool | None = None) -> date | None:
    """A date as `parse_date` takes it, or None for "never"."""
    return None if text.strip().casefold() in _NEVER else parse_date(text, day_first=day_first)


def parse_day(text: str) -> date:
    """A date as `parse_date` takes it, or "today" or "yesterday"."""
    days_ago = {"today": 0, "yesterday": 1}.get(text.strip().casefold())
    return parse_date(text) if days_ago is None else date.today() - timedelta(days=days_ago)


def parse_date(text: str, *, day_first: bool | None = None) -> date:
    """Raises `InputError` unless the text can mean only one day.

    `day_first` settles 01/02/2030, where other dates from the same source show their order.
    """
    from dateutil import parser

    plain = text.translate(_EAST_ASIAN_UNITS)
    orders = [True, False] if day_first is None else [day_first]
    try:
        # The parser fills in what is left out, which shows as a difference between two defaults.
        days = {
            parser.parse(plain, default=default, dayfirst=order, ignoretz=True).date()
            for order in (orders if _DAY_AND_MONTH.match(plain) else [False])
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 20))
        }
    except (ValueError, ArithmeticError):
        raise InputError(f"'{text}' is not a date: write it as YYYY-MM-DD") from None
    day = days.pop()
    if days or f"{day.year:04}" not in plain:
        raise InputError(f"'{text}' could be more than one day: write it as YYYY-MM-DD")
    return day


def is_day_first(texts: Iterable[str]) -> bool | None:
    """The order that dates such as 30/06/2030 show. None if they show neither, or both."""
    pairs = [(int(m[1]), int(m[2])) for m in map(_DAY_AND_MONTH.match, texts) if m]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None
