"""Pictures inside a JSON answer."""

import base64

from facenis.core.arrays import Array
from facenis.drawing.sheet import encoded


def data_url(picture: Array | bytes, kind: str = "jpeg") -> str:
    """Pixels, or a file that is of this `kind` already, as a data: URL."""
    content = picture if isinstance(picture, bytes) else encoded(picture, f".{kind}")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
