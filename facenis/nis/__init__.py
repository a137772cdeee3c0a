"""The mathematics of normalized image space (NIS): arrays in, arrays out, nothing about faces.

Reference: Shakunaga and Sakaue, "Natural image correction by iterative projections to eigenspace
constructed in normalized image space", 2002. Section numbers in this package are that paper's.
"""

from facenis.nis.correction import Correction, correct, relative_residue
from facenis.nis.eigenspace import Eigenspace
from facenis.nis.local import local_nis
from facenis.nis.normalization import normalize
from facenis.nis.robust import correct_robustly

__all__ = [
    "Correction",
    "Eigenspace",
    "correct",
    "correct_robustly",
    "local_nis",
    "normalize",
    "relative_residue",
]
