"""The false-match rate: the share of strangers that a search may name."""

from facenis.core.errors import InputError

DEFAULT_FALSE_MATCH_RATE = 0.005
_HIGHEST = 0.2


def check_rate(rate: float) -> float:
    if not 0 < rate <= _HIGHEST:
        raise InputError(
            f"the false-match rate must be above 0 and at most {_HIGHEST}, not {rate:g}; "
            "half a percent is 0.005"
        )
    return rate


def parse_rate(text: str) -> float:
    """From "0.005" or "0.5%"."""
    number, is_percent = text.strip().removesuffix("%"), text.strip().endswith("%")
    try:
        rate = float(number) / (100 if is_percent else 1)
    except ValueError:
        raise InputError(f"'{text}' is not a rate such as 0.005 or 0.5%") from None
    return check_rate(rate)
