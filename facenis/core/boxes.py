"""Rectangles in an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A rectangle in pixels; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, x: float, y: float, side: float) -> "Box":
        """The square of this side about a point."""
        left, top, size = round(x + 0.5 - side / 2), round(y + 0.5 - side / 2), max(round(side), 1)
        return cls(left, top, left + size, top + size)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right - 1) / 2, (self.top + self.bottom - 1) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def slices_within(self, region: "Box") -> tuple[slice, slice]:
        """The rows and columns that this box covers in an image of `region`."""
        return (
            slice(max(self.top - region.top, 0), max(self.bottom - region.top, 0)),
            slice(max(self.left - region.left, 0), max(self.right - region.left, 0)),
        )

    def intersection(self, other: "Box") -> "Box":
        return Box(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies in the larger."""
        return self.intersection(other).area / max(min(self.area, other.area), 1)

    def iou(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / max(self.area + other.area - shared, 1)

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def scaled(self, factor: float) -> "Box":
        """This box in an image that is `factor` times as large."""
        return Box(*(round(v * factor) for v in (self.left, self.top, self.right, self.bottom)))


def non_max_suppression(
    boxes: Sequence[Box], *, by: Callable[[Box, Box], float], above: float
) -> list[int]:
    """The indices of the boxes, given best first, that no better box overlaps."""
    kept: list[int] = []
    for index, box in enumerate(boxes):
        if all(by(box, boxes[better]) <= above for better in kept):
            kept.append(index)
    return kept
