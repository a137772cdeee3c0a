"""How long a visit is given."""

from dataclasses import dataclass

from facenis.core.errors import InputError

PATIENCE = 4.0
GAP = 1.0


@dataclass(frozen=True)
class Timing:
    """Seconds in clear view before someone is unknown, and out of view before they have gone."""

    patience: float = PATIENCE
    gap: float = GAP

    def __post_init__(self) -> None:
        for name, seconds in vars(self).items():
            if not seconds > 0:
                raise InputError(f"{name} must be more than 0 seconds, not {seconds}")
