"""The registrar: one person's corrected faces become that person's eigenspace."""

from dataclasses import dataclass

from facenis.core.arrays import Floats
from facenis.nis import Eigenspace


@dataclass(frozen=True)
class EigenspaceRegistrar:
    """The mean and principal components of a person's corrected faces."""

    dimensions: int = 8

    def __post_init__(self) -> None:
        if self.dimensions < 0:
            raise ValueError(f"dimensions must be 0 or more, not {self.dimensions}")

    def register(self, corrected: Floats) -> Eigenspace:
        return Eigenspace.fit(corrected.reshape(len(corrected), -1), dimensions=self.dimensions)
