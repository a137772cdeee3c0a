"""Turns a request away before its body is read: for want of the token, for size, or for load."""

import asyncio
import hmac
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facenis.core.errors import InputError

LARGEST_UPLOAD = 25_000_000
MOST_REQUESTS = 32
"""Being received, waiting or being worked on."""

_SECONDS_TO_UPLOAD = 60
_TOO_LARGE = f"a request may be {LARGEST_UPLOAD // 10**6} MB at most: send smaller or fewer photos"
_PUBLIC = re.compile(r"/|/docs|/kiosk|/health|/openapi\.json|/page/[\w.]+")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def new_token() -> str:
    return secrets.token_urlsafe(24)


def check_token(token: str) -> str:
    if not re.fullmatch(r"[\w.~+/=-]{16,}", token, re.ASCII):
        raise InputError("a token is 16 or more letters, digits and marks among - . _ ~ + / =")
    return token


def kiosk_token(token: str) -> str:
    """Good only for `POST /greet`. It lasts as long as `token` does, and tells nothing of it."""
    return hmac.new(token.encode(), b"kiosk", "sha256").hexdigest()[:32]


class Gate:
    """The token goes in a header, never a cookie, which a browser would send to every port of
    this machine, and on behalf of other sites."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token, self._busy = app, check_token(token).encode(), set[object]()
        self._kiosk_token = kiosk_token(token).encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if scope.get("method") in ("GET", "HEAD") and _PUBLIC.fullmatch(path):
            return await self._app(scope, receive, send_guarded)
        if refusal := self._refusal(Headers(scope=scope), path):
            return await refusal(scope, receive, send_guarded)
        request = object()

        async def send_answer(message: Message) -> None:
            self._busy.discard(request)  # or each stream of events would hold a place for ever
            await send_guarded(message)

        self._busy.add(request)
        try:
            return await self._app(scope, _limited(receive), send_answer)
        finally:
            self._busy.discard(request)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        is_full, is_kiosk = (
            secrets.compare_digest(offered.strip().encode("latin-1"), token)
            for token in (self._token, self._kiosk_token)
        )
        if scheme.lower() != "bearer" or not (is_full or is_kiosk):
            detail = "send the token that `facenis serve` printed, as `Authorization: Bearer TOKEN`"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if is_kiosk and path != "/greet":
            detail = "the kiosk's token can only call /greet: send the full token"
            return JSONResponse({"detail": detail}, 403)
        if int(headers.get("content-length", 0)) > LARGEST_UPLOAD:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        if len(self._busy) >= MOST_REQUESTS:
            return JSONResponse({"detail": "too busy; try again"}, 503, {"Retry-After": "1"})
        return None


def _limited(receive: Receive) -> Receive:
    """For a body that does not state its length, or that never ends."""
    received = 0
    deadline: float | None = asyncio.get_running_loop().time() + _SECONDS_TO_UPLOAD

    async def receive_limited() -> Message:
        nonlocal received, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(
                408, f"an upload may take {_SECONDS_TO_UPLOAD} s at most: send it again"
            ) from None
        if not message.get("more_body"):
            deadline = None  # all that is left to hear of is a disconnection
        received += len(message.get("body", b""))
        if received > LARGEST_UPLOAD:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_limited
