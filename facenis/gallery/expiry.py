"""What a roster or an export may do to an expiry date."""

import logging
from datetime import date

from facenis.gallery.records import Person

_log = logging.getLogger(__name__)


def never_later(known: Person | None, offered: date | None) -> date | None:
    """The earlier date, since an old file must not let back in someone who has been shut out."""
    if known is None or known.expires_on is None or (offered and offered <= known.expires_on):
        return offered
    _log.warning(
        "%s keeps the expiry date %s; only `facenis gallery expire` puts it off.",
        known.name,
        known.expires_on,
    )
    return known.expires_on
