"""What each error becomes: a status, and one sentence that says what to do."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from facenis.core import errors
from facenis.server.middleware import LARGEST_UPLOAD, MOST_REQUESTS
from facenis.server.wording import reworded


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, and what to do.")
    other: str | None = Field(None, description="With a 409: who has that name already.")


_MEANINGS = {
    400: "The form cannot be read.",
    401: "The token is missing or wrong.",
    403: "The token is the kiosk's, which can only call /greet.",
    404: "No person or camera has that name.",
    408: "The upload was too slow.",
    409: "The change does not fit: the name is taken, or the sample or visit is gone or the last.",
    413: f"The request is over {LARGEST_UPLOAD // 10**6} MB.",
    422: "A field is wrong or unknown, or the photo cannot be used.",
    503: f"{MOST_REQUESTS} requests are open, the gallery is away, or the camera has no picture.",
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning} for status, meaning in _MEANINGS.items()
}

_STATUSES = {
    errors.UnknownPersonError: 404,
    errors.ConflictError: 409,
    errors.InputError: 422,
    errors.PhotoError: 422,
    errors.GalleryError: 503,
}
# By pydantic's type of error.
_FIELD_HINTS = {
    "missing": "it is needed",
    "extra_forbidden": "there is no such field; /docs lists them",
    "int_parsing": "give a whole number",
    "bool_parsing": "give true or false",
    "string_type": "give text, not a file",
    "greater_than_equal": "give {ge} or more",
    "less_than_equal": "give {le} or less",
    "too_long": "send {max_length} at most",
    "literal_error": "give {expected}",
}


async def _from_the_library(_: Request, error: errors.FacenisError) -> JSONResponse:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    other = error.other if isinstance(error, errors.ConflictError) else None
    problem = Problem(detail=reworded(str(error)), other=other)
    return JSONResponse(problem.model_dump(exclude_none=True), status)


async def _from_a_field(_: Request, error: RequestValidationError) -> JSONResponse:
    """In one sentence, like every other error, and without sending the upload back."""

    def hint(problem: Mapping[str, Any]) -> str:
        if "UploadFile" in problem["msg"]:
            return "upload the file itself, not a path or URL"
        words = _FIELD_HINTS.get(problem["type"], "/docs says what it takes")
        return words.format_map(problem.get("ctx", {}))

    problems = [f"{problem['loc'][:2][-1]}: {hint(problem)}" for problem in error.errors()]
    return JSONResponse({"detail": "; ".join(dict.fromkeys(problems))}, 422)


async def _from_http(request: Request, error: HTTPException) -> JSONResponse:
    detail = error.detail
    if error.status_code == HTTPStatus.BAD_REQUEST:  # in the words of the form's parser
        detail = "the form cannot be read: send it again as multipart/form-data"
    elif detail == HTTPStatus(error.status_code).phrase:  # from the router, with no words of ours
        detail = f"there is no call {request.method} {request.url.path}: /docs lists the calls"
    return JSONResponse({"detail": detail}, error.status_code, error.headers)


HANDLERS: dict[Any, Any] = {
    errors.FacenisError: _from_the_library,
    RequestValidationError: _from_a_field,
    HTTPException: _from_http,
}
