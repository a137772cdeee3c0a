"""Finds and orders people by name, however the name is typed."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from anyascii import anyascii

from facenis.core.names import folded
from facenis.gallery.records import Person


def matching(people: Iterable[Person], search: str) -> list[Person]:
    """Those whose name holds every word of `search`, in any order, sorted alphabetically.

    Case, accents and punctuation count in neither the search nor the order.
    """
    words = _plain(search).split()
    keyed = [(_plain(person.name), person) for person in people]
    found = [(key, person) for key, person in keyed if all(word in key for word in words)]
    return [person for _, person in sorted(found, key=lambda pair: pair[0])]


def _plain(text: str) -> str:
    return "".join(map(_plain_character, unicodedata.normalize("NFKD", folded(text))))


@cache
def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or category == "Pd":
        return " "
    if category[0] in "MPC" or category == "Lm":  # accents, apostrophes and invisible marks
        return ""
    # Other scripts stay as they are: spelt in Latin letters, 李 would find Eli and Lima.
    is_latin = unicodedata.name(character, "").startswith("LATIN")
    return anyascii(character).lower() if is_latin else character
