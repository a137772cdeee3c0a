"""What the API's forms have in common."""

from collections import Counter
from typing import Any

from fastapi import Form, Request
from pydantic import BaseModel, ConfigDict, Field

from facenis.core.errors import InputError
from facenis.faces.detections import parse_choice

FORM = Form(media_type="multipart/form-data")


class Fields(BaseModel):
    # A misspelt field must not pass for its default.
    model_config = ConfigDict(extra="forbid")


class Reading(Fields):
    cropped: bool = Field(False, description="The image is already a face.")
    face: str | None = Field(None, description="center, largest, or a number from the left.")
    smallest_face: int | None = Field(None, description="Look for faces down to this many pixels.")

    @property
    def is_whole(self) -> bool:
        return self.smallest_face is not None

    def options(self) -> dict[str, Any]:
        face = parse_choice(self.face)
        return {"cropped": self.cropped, "face": face, "smallest_face": self.smallest_face}


async def check_form(request: Request) -> None:
    """Of a repeated field only the last would count."""
    if request.method == "POST":
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise InputError("send a multipart form, with the file itself for a photo")
        counts = Counter(name for name, _ in (await request.form()).multi_items())
        if request.url.path.endswith("/people"):
            del counts["photo"]
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise InputError(f"{repeated[0]}: give it only once")
