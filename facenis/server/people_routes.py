"""The API that lists, enrols, changes and erases people."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, File, Query, Response, UploadFile
from pydantic import Field

from facenis.admin.audit import Finding
from facenis.admin.profile import Profile
from facenis.core.dates import parse_expiry
from facenis.core.names import clean_name
from facenis.core.results import Enrolment
from facenis.drawing.sheet import encoded
from facenis.gallery.records import Listing
from facenis.io.roster import Entry
from facenis.server.forms import FORM, Fields, Reading, check_form
from facenis.server.service import Served, Service
from facenis.server.wording import for_clients, reworded

_MOST_PHOTOS = 50

router = APIRouter(dependencies=[Depends(check_form)])


class PeopleQuery(Fields):
    search: str = Field("", description="Words of the name, in any order, with or without accents.")
    offset: int = Field(0, ge=0, description="How many to skip.")
    limit: int | None = Field(None, ge=1, description="How many to list at most.")


class Offer(Reading):
    person: str = Field(description="A new or an enrolled person's name.")
    photo: list[UploadFile] = File(max_length=_MOST_PHOTOS, description="Repeat it for several.")
    force: bool = Field(False, description="Overrule the guards.")
    create: bool = Field(True, description="If false, only add to someone who is enrolled.")


class Renaming(Fields):
    person: str
    to: str = Field(description="The new name.")


class Merger(Fields):
    person: str = Field(description="The name that goes.")
    into: str = Field(description="The name that stays, and takes the photos and visits.")


class Expiry(Fields):
    person: str
    day: str = Field(description="The first day on which they are not matched, or never.")


@router.get("/people")
async def list_people(
    service: Served, query: Annotated[PeopleQuery, Query()], response: Response
) -> list[Listing]:
    """Who is enrolled, alphabetically. The header `X-Total-Count` says how many were found."""
    found = await service.run(lambda: service.gallery.people(query.search))
    response.headers["X-Total-Count"] = str(len(found))
    return [person.listing() for person in found[query.offset :][: query.limit]]


@router.post("/people")
async def enroll(service: Served, form: Annotated[Offer, FORM]) -> list[Enrolment]:
    """Add photos of one person, and say what became of each."""
    photos = [await photo.read() for photo in form.photo]
    entries = [Entry(clean_name(form.person), photo) for photo in photos]
    options = form.options() | {"force": form.force, "create": form.create}
    stored = await service.run(
        lambda: list(service.gallery.enroll_many(entries, workers=1, **options)),
        *photos,
        whole=form.is_whole,
    )
    return [for_clients(o, photo.filename) for o, photo in zip(stored, form.photo, strict=True)]


@router.get("/people/{person:path}")
async def profile(service: Served, person: str) -> Profile:
    """A person's samples, their quality, and what further photos would help."""
    return await service.run(lambda: service.gallery.profile(person))


@router.delete("/people/{person:path}", status_code=204)
async def remove(service: Served, person: str) -> None:
    """Erase a person."""
    await service.run(lambda: service.gallery.remove(person))


@router.get("/portraits/{person:path}", response_class=Response)
async def portrait(service: Served, person: str) -> Response:
    """A person's first enrolled face, as a JPEG."""
    return await _face(service, person, None)


@router.get("/samples/{sample}/{person:path}", response_class=Response)
async def sample_face(service: Served, sample: int, person: str) -> Response:
    """One of a person's enrolled faces, as a JPEG."""
    return await _face(service, person, sample)


@router.delete("/samples/{sample}/{person:path}", status_code=204)
async def remove_sample(service: Served, sample: int, person: str) -> None:
    """Erase one of a person's faces, unless it is their last."""
    await service.run(lambda: service.gallery.remove(person, sample=sample))


@router.post("/rename")
async def rename(service: Served, form: Annotated[Renaming, FORM]) -> Listing:
    """Change a person's name."""
    await service.run(lambda: service.gallery.rename(form.person, form.to))
    return await _listing(service, form.to)


@router.post("/merge")
async def merge(service: Served, form: Annotated[Merger, FORM]) -> Listing:
    """Join two names of one person."""
    await service.run(lambda: service.gallery.merge(form.person, form.into))
    return await _listing(service, form.into)


@router.post("/expire")
async def expire(service: Served, form: Annotated[Expiry, FORM]) -> Listing:
    """Stop matching a person from a day on, or lift that."""
    await service.run(lambda: service.gallery.expire(form.person, parse_expiry(form.day)))
    return await _listing(service, form.person)


@router.get("/audit")
async def audit(service: Served) -> list[Finding]:
    """One person under two names, misfiled samples, look-alikes and poor samples."""
    findings = await service.run(lambda: service.gallery.audit(workers=1))
    return [replace(finding, detail=reworded(finding.detail)) for finding in findings]


async def _listing(service: Service, name: str) -> Listing:
    return await service.run(lambda: service.gallery.person(name).listing())


async def _face(service: Service, name: str, sample: int | None) -> Response:
    crop = service.gallery.portrait
    picture = await service.run(lambda: encoded(crop(name, sample=sample), ".jpg"))
    return Response(picture, media_type="image/jpeg")
