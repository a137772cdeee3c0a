"""A face as a grid of square regions, each free to shift a little."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from facenis.core.arrays import Array, Floats, Mask
from facenis.nis.local import gaussian_weights

_REGIONS_ACROSS = 7
_LONGEST_LAG = 5
_STIFFNESS = 1.6  # regions agree on a shift over about this many neighbours
# In standard deviations of chance. A face moves smoothly; chance fits jump about.
_COST_OF_FULL_SHIFT = 0.6
_COST_OF_A_PIXEL_APART = 0.25


class RegionGrid:
    """The regions of (height, width) images, and the shifts that are tried for them."""

    def __init__(self, shape: tuple[int, ...], reach: float) -> None:
        self.shape = shape
        self.side = max(min(shape) // _REGIONS_ACROSS, 1)
        self.rows, self.columns = shape[0] // self.side, shape[1] // self.side
        self.count = self.rows * self.columns
        self.reach = round(reach * shape[1])
        steps = np.arange(-self.reach, self.reach + 1)
        self.shifts = np.add.outer(1j * steps, steps).ravel().astype(np.complex64)  # x + iy
        self.shift_costs = _COST_OF_FULL_SHIFT * (abs(self.shifts) / max(self.reach, 1)) ** 2
        self.neighbours = self._blur(_STIFFNESS)
        self.unevenness = np.eye(self.count, dtype=np.float32) - self._blur(1.0)
        self._close_neighbours = self._blur(0.5)
        apart = np.arange(self.side + 2 * _LONGEST_LAG) - np.arange(self.side)[:, None]
        self._diagonals = (apart.reshape(-1, 1) == np.arange(2 * _LONGEST_LAG + 1)).astype("f4")

    def split(self, images: Floats) -> Floats:
        """(..., pixels) images as (..., regions, pixels of a region), each with a mean of 0."""
        whole = images.reshape(*images.shape[:-1], *self.shape)
        kept = whole[..., : self.rows * self.side, : self.columns * self.side]
        tiles = kept.reshape(*images.shape[:-1], self.rows, self.side, self.columns, self.side)
        regions = tiles.swapaxes(-3, -2)
        regions = regions.reshape(*images.shape[:-1], self.count, self.side**2)
        return np.asarray(regions - regions.mean(axis=-1, keepdims=True), np.float32)

    def share(self, marks: Mask) -> Floats:
        """How much of each region these (pixels,) marks cover."""
        kept = marks.reshape(self.shape)[: self.rows * self.side, : self.columns * self.side]
        tiles = kept.reshape(self.rows, self.side, self.columns, self.side)
        return np.asarray(tiles.mean(axis=(1, 3), dtype=np.float32).ravel())

    def spread(self, marks: Mask) -> Mask:
        """One mark for each region, as an image."""
        image = np.zeros(self.shape, bool)
        tiles = np.kron(marks.reshape(self.rows, self.columns), np.ones((self.side,) * 2, bool))
        image[: len(tiles), : tiles.shape[1]] = tiles
        return image

    def at_each_shift(self, padded: Floats, side: int) -> Floats:
        """A view of the square of this side at each region's corner, at each shift."""
        row, pixel = padded.strides
        shifts = 2 * self.reach + 1
        return as_strided(
            padded,
            (self.rows, self.columns, shifts, shifts, side, side),
            (self.side * row, self.side * pixel, row, pixel, row, pixel),
        )

    def grain(self, images: Floats) -> Floats:
        """Each region's autocorrelation at short lags, pooled over (count, pixels) images."""
        lag, side, count = _LONGEST_LAG, self.side, images.size // math.prod(self.shape)
        # Each pixel row of every image in turn, so that a region of them all is one matrix.
        padded = np.zeros((self.shape[0] + lag, count, self.shape[1] + 2 * lag), np.float32)
        padded[:-lag, :, lag:-lag] = images.reshape(count, *self.shape).swapaxes(0, 1)
        row, line, pixel = padded.strides
        near = as_strided(
            padded,
            (self.rows, self.columns, lag + 1, side * count, side + 2 * lag),
            (side * row, side * pixel, row, line, pixel),
        )
        # A matrix product pairs a region's columns with those near it; lags are its diagonals.
        pairs = near[:, :, :1, :, lag:-lag].swapaxes(3, 4) @ near
        totals = pairs.reshape(-1, len(self._diagonals)) @ self._diagonals
        # Opposite lags are equal, so half of them, counted twice, stand for all.
        sums = self._close_neighbours @ totals.reshape(self.count, -1)[:, lag:]
        sums[:, 1:] *= np.sqrt(2)
        return np.asarray(sums / (sums[:, :1] + 1e-20))

    def _blur(self, sigma: float) -> Floats:
        return np.kron(gaussian_weights(self.rows, sigma), gaussian_weights(self.columns, sigma))


@lru_cache(maxsize=8)
def grid_for(shape: tuple[int, ...], reach: float) -> RegionGrid:
    return RegionGrid(shape, reach)


class ShiftedRegions:
    """Every region of one face at every shift, ready to be correlated by matrix products."""

    def __init__(self, grid: RegionGrid, image: Floats) -> None:
        self.grid = grid
        self.grain = grid.grain(image)
        side, reach = grid.side, grid.reach
        padded = cv2.copyMakeBorder(
            image.astype(np.float32), reach, reach, reach, reach, cv2.BORDER_REFLECT_101
        )
        self._regions = grid.at_each_shift(padded, side).reshape(grid.count, -1, side**2)
        # A box filter gives every window's sum in one pass over the image.
        sums, squares = (
            grid.at_each_shift(
                cv2.boxFilter(values, -1, (side, side), None, (0, 0), False), 1
            ).reshape(grid.count, -1)
            for values in (padded, padded**2)
        )
        energies = (squares - sums**2 / side**2).clip(0)
        # The floor keeps a blank region's rounding noise from being scaled up into texture.
        floor = 0.02 * energies.mean() + 1e-8 * np.mean(sums**2) / side**2 + 1e-30
        self._inverse_lengths = 1 / np.sqrt(energies + floor)

    def at(self, shifts: Array) -> Floats:
        """(..., regions, pixels), each region at its own shift."""
        return self._regions[np.arange(self.grid.count), shifts]

    def best_fit(self, templates: Floats, chance: Floats) -> tuple[Floats, Array]:
        """Correlations over `chance`, and the shifts that give them, both (regions, people).

        `templates` are (regions, people, pixels), with each region of mean 0 and length 1 at most.
        """
        evidence = templates @ self._regions.transpose(0, 2, 1)
        evidence *= self._inverse_lengths[:, None, :]
        evidence /= chance[:, :, None]
        pooled = (self.grid.neighbours @ evidence.reshape(len(evidence), -1)).reshape(
            evidence.shape
        )
        pooled -= self.grid.shift_costs
        shifts = pooled.argmax(axis=2)
        best = np.take_along_axis(evidence, shifts[:, :, None], axis=2)[:, :, 0]
        apart = abs(self.grid.unevenness @ self.grid.shifts[shifts])
        return best - _COST_OF_A_PIXEL_APART * apart, shifts
