"""People's names, as people type them."""

import unicodedata

from facenis.core.errors import InputError

LONGEST_NAME = 200

# Invisible marks that come along with pasted text. Joiners stay: some scripts spell with them.
_INVISIBLE = dict.fromkeys(
    map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff")
)
# Letters and symbols by category, but drawn as nothing: the Hangul fillers and blank Braille.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"


def clean_name(name: str) -> str:
    """The name as it is stored and shown. Raises `InputError` if it cannot be a name."""
    cleaned = _tidied(name)
    if not any(map(_is_visible, cleaned)):
        raise InputError(f"the name {cleaned!a} has no visible character")
    return cleaned


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form.

    An invisible name has one too, so that someone stored under it can be renamed or erased.
    """
    return folded(_tidied(name))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _tidied(name: str) -> str:
    cleaned = " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())
    if not cleaned:
        raise InputError("a name cannot be empty")
    if len(cleaned) > LONGEST_NAME:
        raise InputError(f"a name can have at most {LONGEST_NAME} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in cleaned):
        raise InputError(f"the name {cleaned!r} holds a control character, or is not UTF-8")
    return cleaned


def _is_visible(character: str) -> bool:
    """Not a space, a format character, or a mark that only changes its neighbour."""
    is_silent = unicodedata.category(character) in ("Zs", "Cf", "Mn", "Me")
    return not is_silent and character not in _BLANKS
