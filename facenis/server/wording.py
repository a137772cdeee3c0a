"""The library advises in the command line's terms. This gives the same advice in the API's."""

import re
from dataclasses import replace
from typing import TypeVar

from facenis.core.results import Enrolment, Result

Outcome = TypeVar("Outcome", Result, Enrolment)

# Each is tied to the end of a message, where no person's name can be taken for it.
_REWORDINGS = {
    r"--force enrols it anyway$": "send force=true to enrol it anyway",
    r"--smallest-face (\d+)$": r"smallest_face=\1",
    r"--face (center, largest or a number)$": r"face=\1",
    r"use `gallery merge`$": "merge them",
    r"`gallery merge` joins them$": "merging joins them",
    # What follows the colon is a decoder's own message.
    r"(?s)^the image is truncated or damaged(: .*)?$": "the image is damaged: save it again",
    r"^(the image is truncated: .*)$": r"\1; save or take it again",
    r"^(not an image, .*|the file is empty)$": r"\1: choose a photo, such as a JPEG",
    r"(larger than the limit of \d+ megapixels)$": r"\1: save it smaller",
}


def reworded(message: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return message


def for_clients(outcome: Outcome, file_name: str | None) -> Outcome:
    """With the upload's name as its path, and its reason reworded."""
    return replace(outcome, path=file_name, reason=outcome.reason and reworded(outcome.reason))
