"""Matchers: how like each person's eigenspace a corrected face is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from facenis.core.arrays import Floats, Mask
from facenis.nis import Eigenspace
from facenis.stages.regions import RegionGrid, ShiftedRegions, grid_for

_PEOPLE_AT_ONCE = 40  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class NearestMatcher:
    """The subspace method: the nearest eigenspace wins."""

    def match(self, corrected: Floats, eigenspaces: Sequence[Eigenspace]) -> Floats:
        face = corrected.ravel()
        distances = np.array([np.linalg.norm(space.project_out(face)) for space in eigenspaces])
        return np.asarray(-np.log(distances / (np.linalg.norm(face) + 1e-12) + 1e-3))


@dataclass(frozen=True, eq=False)
class _Template:
    mean: Floats  # (regions, pixels)
    span: Floats  # (rank, regions × pixels), orthonormal; empty for one photo
    grain: Floats  # (regions, lags)
    filled: Floats  # (regions,): the share of each that is not blank


@dataclass(frozen=True)
class RegionalMatcher:
    """Correlates regions with the person's eigenspace, letting each shift with its neighbours."""

    reach: float = 0.06
    """How far a region may shift, as a share of the face's width."""

    suits_shortlist = True

    def __post_init__(self) -> None:
        if not 0 <= self.reach <= 0.15:
            raise ValueError(f"reach must lie between 0 and 0.15, not {self.reach}")

    def match(self, corrected: Floats, eigenspaces: Sequence[Eigenspace]) -> Floats:
        # A covered or shadowed region adds nothing, and takes nothing from those that fit.
        evidence = self.evidence(corrected, eigenspaces).clip(0)
        return np.asarray(np.sqrt(np.mean(evidence**2, axis=0)))

    def ignored(self, corrected: Floats, eigenspace: Eigenspace) -> Mask:
        """The blank pixels, and those of the regions that add nothing to this person's score."""
        grid = grid_for(corrected.shape, self.reach)
        return ~grid.spread(self.evidence(corrected, [eigenspace])[:, 0] > 0) | (corrected == 0)

    def evidence(self, corrected: Floats, eigenspaces: Sequence[Eigenspace]) -> Floats:
        """(regions, people): each correlation, in standard deviations of chance."""
        grid = grid_for(corrected.shape, self.reach)
        probe = ShiftedRegions(grid, corrected)
        templates = [self._template(space, grid) for space in eigenspaces]
        parts = [
            _evidence(probe, templates[start : start + _PEOPLE_AT_ONCE])
            for start in range(0, len(templates), _PEOPLE_AT_ONCE)
        ]
        return np.hstack([np.empty((grid.count, 0), np.float32), *parts])

    @cached_property
    def _templates(self) -> WeakKeyDictionary[Eigenspace, _Template]:
        return WeakKeyDictionary()

    def _template(self, space: Eigenspace, grid: RegionGrid) -> _Template:
        if (template := self._templates.get(space)) is None:
            # The sum over these of any second moment is its average over the person's photos.
            moments = np.vstack([space.mean, np.sqrt(space.variances)[:, None] * space.basis])
            span = grid.split(space.linear_basis()) if space.dimensions else np.empty(0, "f4")
            filled = grid.share(space.mean != 0)
            template = self._templates[space] = _Template(
                mean=_scaled(grid.split(space.mean), filled),
                filled=filled,
                span=span.reshape(len(span), grid.count * grid.side**2),
                grain=grid.grain(moments),
            )
        return template


def _evidence(probe: ShiftedRegions, templates: list[_Template]) -> Floats:
    # Smooth texture and long edges, such as a shadow's, correlate by chance more than fine grain
    # does: chance has the variance Σ over lags of the two autocorrelations' product, per pixel.
    grains = np.stack([template.grain for template in templates]).swapaxes(0, 1)
    chance = np.sqrt((grains @ probe.grain[:, :, None])[..., 0].clip(1)) / probe.grid.side

    means = np.stack([template.mean for template in templates]).swapaxes(0, 1)
    evidence, shifts = probe.best_fit(means, chance)
    several = [index for index, template in enumerate(templates) if len(template.span) > 1]
    if several:
        fits = _fits([templates[index] for index in several], probe.at(shifts[:, several].T))
        evidence[:, several] = probe.best_fit(fits.swapaxes(0, 1), chance[:, several])[0]
    return evidence


def _fits(templates: list[_Template], regions: Floats) -> Floats:
    """Each person as this probe's light would show them: its projection on their eigenspace.

    `regions` are the probe's, at each person's own shifts, and are overwritten.
    """
    for template, own in zip(templates, regions.reshape(len(regions), -1), strict=True):
        np.dot(template.span @ own, template.span, out=own)
    return _scaled(regions, np.stack([template.filled for template in templates]))


def _scaled(regions: Floats, filled: Floats) -> Floats:
    """To a length of 1, or less for a region that is partly blank or has little texture.

    Scaled up, its few telling pixels would correlate highly by chance.
    """
    energies = np.vecdot(regions, regions) / np.maximum(filled, 0.01)  # as if it were whole
    ordered = np.sort(energies)
    rich = np.maximum(ordered[..., ordered.shape[-1] * 5 // 6], ordered[..., -1] / 3)[..., None]
    return np.asarray(regions * (np.maximum(energies, rich) + 1e-20)[..., None] ** -0.5)
