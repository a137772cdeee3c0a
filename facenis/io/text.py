"""Reads the text files that users write."""

from pathlib import Path

from facenis.core.errors import InputError

LARGEST_TEXT = 100_000_000


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16. A one-byte code page is refused, since guessing it garbles names."""
    import charset_normalizer

    try:
        if path.stat().st_size > LARGEST_TEXT:
            raise InputError(f"{path} is larger than the limit of {LARGEST_TEXT // 10**6} MB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16"], threshold=9
    ).best()
    if text is None:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in Excel, as “CSV UTF-8”)")
    return str(text)
