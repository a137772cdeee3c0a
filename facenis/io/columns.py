"""The headers under which people write a column. Case, spaces and punctuation do not count."""

from itertools import product
from typing import TypeAlias

Headers: TypeAlias = tuple[str, ...]
"""In order of preference, for a file that has several."""

_PEOPLE = ("person", "employee", "staff", "student", "member", "user", "personnel", "worker")
_PHOTOS = ("photo", "image", "picture", "portrait", "headshot")


def _phrases(starts: Headers, ends: Headers) -> Headers:
    return tuple(f"{start} {end}".strip() for start, end in product(starts, ends))


WHOLE_NAME = ("person", *_phrases(("full", "display", "employee", "staff", "student"), ("name",)))
WHOLE_NAME += ("person name", "member name")
GIVEN_NAME = ("first name", "given name", "given names", "forename", "name")
"""A plain "name" is the whole name, unless a family name stands beside it."""
FAMILY_NAME = ("last name", "family name", "surname")
PATH = (
    "path",
    *_phrases(_PHOTOS, ("path", "file", "file name", "")),
    *("file path", "file name", "file", "photos", "images", "folder"),
)
ID: Headers = ("id", "external id", "id number")
ID += _phrases((*_PEOPLE, "emp", "badge", "card"), ("id", "number", "no", "code"))
EXPIRY = _phrases(("expires", "expiry", "expiration", "expire"), ("", "on", "at", "date"))
"""The first day on which someone is not matched."""
LAST_DAY = ("valid until", "valid to", "valid through", "valid thru", "end date", "last day")
