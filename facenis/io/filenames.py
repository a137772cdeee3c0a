"""File names made from text."""

import os


def as_file_name(text: str) -> str:
    """In UTF-8 where the locale cannot spell it, as the C locale of a service cannot spell Zoë."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode())
    return text
