"""The built-in sink: an HTTP POST for each visit, signed as Standard Webhooks specifies."""

import base64
import hmac
import json
import time

import requests

from facenis.core.errors import InputError, SinkError, VisitRefusedError
from facenis.core.results import Visit

_SECONDS_TO_ANSWER = 10
_SHORTEST_SECRET = 16
_SECRET_PREFIX = "whsec_"
_WRONG_BODY = (400, 413, 422)  # sending the same visit again would only block those behind it


class Webhook:
    """POSTs each visit as JSON.

    Parameters
    ----------
    url
        The receiver. It is never printed, since its path or query is often a secret.
    secret
        Signs each request: `whsec_` and a key in base64, or any text of 16 characters or more.
    """

    def __init__(self, url: str, secret: str | None = None) -> None:
        try:
            prepared = requests.Request("POST", url).prepare().url or ""
        except (requests.RequestException, ValueError):
            prepared = ""
        if not prepared.startswith(("http://", "https://")):
            raise InputError("a webhook's URL is http:// or https://, and then a host")
        self._url, self._key = url, None if secret is None else _key_of(secret)

    def send(self, visit: Visit) -> None:
        """Raises `SinkError` unless the receiver answers 2xx."""
        body, now = json.dumps(visit.to_dict()).encode(), str(int(time.time()))
        headers = {
            "content-type": "application/json",
            "webhook-id": visit.id,
            "webhook-timestamp": now,
        }
        if self._key:
            signature = hmac.digest(self._key, f"{visit.id}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        try:
            with requests.post(
                self._url,
                data=body,
                headers=headers,
                timeout=_SECONDS_TO_ANSWER,
                allow_redirects=False,  # names go only to the address that was given
                stream=True,  # the answer's body is not read
            ) as answer:
                status = answer.status_code
        except requests.RequestException as error:
            raise SinkError(f"it cannot be reached ({type(error).__name__})") from None
        if not 200 <= status < 300:
            failure = VisitRefusedError if status in _WRONG_BODY else SinkError
            raise failure(f"it answers with the status {status}")


def _key_of(secret: str) -> bytes:
    key = secret.encode(errors="surrogateescape")
    if secret.startswith(_SECRET_PREFIX):
        try:
            key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX), validate=True)
        except ValueError:
            raise InputError(f"a secret that starts with {_SECRET_PREFIX} is base64") from None
    if len(key) < _SHORTEST_SECRET:
        raise InputError(f"a webhook's secret needs {_SHORTEST_SECRET} bytes or more")
    return key
