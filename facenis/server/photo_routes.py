"""The API that answers about a photo and keeps nothing of it.

A photo only ever arrives as bytes, so no client can make the server read a path or a URL.
"""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, UploadFile
from pydantic import BaseModel, Field

from facenis.core.errors import PhotoError
from facenis.core.rates import parse_rate
from facenis.core.results import Result
from facenis.drawing.previews import preview
from facenis.io.photos import opened_photo
from facenis.server.forms import FORM, Fields, Reading, check_form
from facenis.server.pictures import data_url
from facenis.server.service import Answer, Served, Service
from facenis.server.wording import for_clients, reworded

_PREVIEW_SIDE = 1600
_KIOSK_SHARE = 0.1  # of the false-match rate, since a kiosk tries each stranger many times

router = APIRouter(dependencies=[Depends(check_form)])


class Upload(Fields):
    photo: UploadFile = File(description="An image file.")

    @property
    def is_whole(self) -> bool:
        return False


class Judging(Reading, Upload):
    false_match_rate: str | None = Field(None, description="As 0.001 or 0.1%.")

    def options(self) -> dict[str, Any]:
        rate = self.false_match_rate and parse_rate(self.false_match_rate)
        return super().options() | {"false_match_rate": rate or None}


class Search(Judging):
    top: int = Field(3, ge=1, le=100, description="How many candidates to list.")


class Claim(Judging):
    person: str = Field(description="Who the photo is said to show.")


class Step(BaseModel):
    caption: str
    detail: str
    picture: str = Field(description="A JPEG, as a data: URL.")


class Explained(BaseModel):
    result: Result
    threshold: float | None
    sentence: str
    picture: str = Field(description="A PNG, as a data: URL.")
    summary: str = Field(description="How sure the answer is, with no scores.")
    advice: str | None = Field(description="What to try, if nobody is named.")
    steps: list[Step] = Field(description="The face as each stage saw it.")
    nearest_samples: list[int | None] = Field(description="Each candidate's most alike sample.")


class Preview(BaseModel):
    width: int = Field(description="Of the whole upright photo, in which boxes are measured.")
    height: int
    picture: str = Field(description="A JPEG, perhaps smaller, as a data: URL.")


class Greeting(BaseModel):
    people: list[str] = Field(description="Those who are recognised, from left to right.")
    faces: int = Field(description="How many there are, recognised or not.")


@router.post("/identify")
async def identify(service: Served, form: Annotated[Search, FORM]) -> list[Result]:
    """A result for each face from left to right, or one that says `no_face`."""
    ask = service.gallery.identify
    results = await _answer(service, form, lambda p: ask(p, top=form.top, **form.options()))
    return [for_clients(result, form.photo.filename) for result in results]


@router.post("/verify")
async def verify(service: Served, form: Annotated[Claim, FORM]) -> Result:
    """Whether a photo shows one given person. It does only if `status` is `match`."""
    ask = service.gallery.verify
    result = await _answer(service, form, lambda p: ask(form.person, p, **form.options()))
    return for_clients(result, form.photo.filename)


@router.post("/explain")
async def explain(service: Served, form: Annotated[Search, FORM]) -> Explained:
    """Why one face gets the answer that it does, in words and pictures."""

    def draw(photo: bytes) -> Explained:
        why = service.gallery.explain(photo, top=form.top, **form.options())
        return Explained(
            result=for_clients(why.result, form.photo.filename),
            threshold=why.threshold,
            sentence=why.sentence,
            picture=data_url(why.picture, "png"),
            summary=why.summary,
            advice=why.advice,
            steps=[
                Step(caption=tile.caption, detail=tile.detail, picture=data_url(tile.image))
                for tile in why.steps
            ],
            nearest_samples=why.nearest_samples,
        )

    return await _answer(service, form, draw)


@router.post("/preview")
async def upright(service: Served, form: Annotated[Upload, FORM]) -> Preview:
    """The photo as facenis sees it: upright, and in a format that any browser shows."""

    def draw(content: bytes) -> Preview:
        with opened_photo(content) as photo:
            picture = data_url(preview(photo.pixels, _PREVIEW_SIDE))
            return Preview(width=photo.size[0], height=photo.size[1], picture=picture)

    return await _answer(service, form, draw)


@router.post("/greet")
async def greet(service: Served, form: Annotated[Upload, FORM]) -> Greeting:
    """Only the names, at a tenth of the false-match rate. The kiosk's token may call this."""

    def ask(photo: bytes) -> list[Result]:
        rate = _KIOSK_SHARE * service.gallery.info().false_match_rate
        return service.gallery.identify(photo, false_match_rate=rate)

    faces = [result for result in await _answer(service, form, ask) if result.box]
    return Greeting(people=[face.person for face in faces if face.person], faces=len(faces))


async def _answer(service: Service, form: Upload, ask: Callable[[bytes], Answer]) -> Answer:
    """Ask about the form's photo. If that cannot be used, the error names its file."""
    photo = await form.photo.read()
    try:
        return await service.run(lambda: ask(photo), photo, whole=form.is_whole)
    except PhotoError as error:
        raise PhotoError(f"{form.photo.filename or 'photo'}: {reworded(str(error))}") from error
