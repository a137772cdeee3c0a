"""The paper's figures: an eigenspace, and a correction."""

from collections.abc import Sequence

from facenis.core.arrays import Array
from facenis.correction.repair import Restoration, canonical_model, individual_eigenspace
from facenis.drawing.sheet import Row, Tile, sheet, signed, stretched, tinted
from facenis.faces.face import Face
from facenis.models import canonical
from facenis.nis import Eigenspace
from facenis.pipeline.pipeline import Pipeline


def eigenspace_row(
    space: Eigenspace, heading: str = "", *, shape: tuple[int, int] = canonical.SIZE[::-1]
) -> Row:
    """The mean, then each eigenface with its share of the variance."""
    shares = space.variances / (space.variances.sum() + 1e-30)
    tiles = [
        Tile(signed(row.reshape(shape)), f"eigenface {number}", f"{share:.0%} of the variance")
        for number, (row, share) in enumerate(zip(space.basis[:5], shares, strict=False), 1)
    ]
    return Row(heading, [Tile(stretched(space.mean.reshape(shape)), "mean"), *tiles])


def person_sheet(name: str, faces: Sequence[Face], pipeline: Pipeline) -> Array:
    space = individual_eigenspace(faces, canonical_model(pipeline))
    note = f"Whole-face NIS, from {len(faces)} photo{'s' * (len(faces) > 1)}."
    if len(faces) <= space.dimensions:
        note += " Lighting that the photos do not span is borrowed from the canonical eigenface."
    return sheet([eigenspace_row(space)], title=name, note=note)


def triplet_row(restoration: Restoration, heading: str = "") -> Row:
    noise = tinted(restoration.original, restoration.noise)
    tiles = [
        Tile(restoration.original, "input"),
        Tile(noise, "detected noise", f"{restoration.noise.mean():.0%} of the pixels"),
        Tile(restoration.image, "result"),
    ]
    return Row(heading, tiles)
