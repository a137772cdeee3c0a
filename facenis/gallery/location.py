"""Where a gallery is: a file's path, memory, or a PostgreSQL URL. No message here repeats a URL."""

import os
import re
from pathlib import Path
from typing import Final, Literal, TypeAlias

import platformdirs
import sqlalchemy as sa

from facenis.core.errors import GalleryError

Location: TypeAlias = str | os.PathLike[str]

MEMORY: Final = ":memory:"
Place: TypeAlias = Path | sa.URL | Literal[":memory:"]

_SQLITE = "sqlite:///"
_POSTGRESQL = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_MEANT_FOR_A_SERVER = re.compile(r"://|^\W*postgres[\w+]*:|\bpassword\s*=|:.*@", re.IGNORECASE)
_FORM = "postgresql://USER:PASSWORD@HOST/DATABASE"


def resolve(location: Location | None) -> Place:
    """By default FACENIS_GALLERY, or a file in the user's data folder."""
    if location is None:
        default = platformdirs.user_data_path("facenis", appauthor=False) / "gallery.db"
        location = os.environ.get("FACENIS_GALLERY") or default
    text = os.fspath(location)
    if text.removeprefix(_SQLITE) == MEMORY:
        return MEMORY
    if _POSTGRESQL.match(text.strip()):
        return _server(text.strip())
    path = Path(text.removeprefix(_SQLITE)).expanduser().absolute()
    is_path = text.startswith(_SQLITE) or os.path.isabs(text) or os.path.exists(path)
    if not is_path and _MEANT_FOR_A_SERVER.search(text):
        raise GalleryError(f"a gallery is a path, {_SQLITE}PATH or {_FORM}")
    return path


def shown(place: Place) -> str:
    """Without a password, which a URL's query may hold too."""
    if not isinstance(place, sa.URL):
        return str(place)
    bare = sa.URL.create("postgresql", place.username, None, place.host, place.port, place.database)
    schema = {key: value for key, value in place.query.items() if key == "options"}
    return bare.set(query=schema).render_as_string()


def _server(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # After a bare @ in a password, its rest would be taken for the host, and be shown.
    if url is None or text.count("@") > 1 or "password=" in f"{url[1:6]}":
        raise GalleryError(f"the gallery's URL is not {_FORM}; in a password, write @ as %40")
    return url.set(drivername="postgresql+psycopg")
