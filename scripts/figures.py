"""Remake the pictures of docs/method.md from rendered heads, and print its table."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from facenis import Gallery, nis
from facenis.core.arrays import Array, Floats
from facenis.correction.figures import eigenspace_row, triplet_row
from facenis.correction.repair import Method, correct, individual_eigenspace
from facenis.demo import photo_of, run_demo
from facenis.drawing.sheet import Row, Tile, save_picture, sheet, stretched, tinted
from facenis.faces.face import Face
from facenis.faces.geometry import FRAME_SIZE
from facenis.models import canonical
from facenis.nis.normalization import unit_length
from training.heads import Head, HeadModel, aligned_face, light_from

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
_SHAPE = FRAME_SIZE[::-1]


def photo(head: Head, azimuth: float, elevation: float, ambient: float = 0.08) -> Array:
    lit = head.photograph(light_from(azimuth, elevation), ambient=ambient, gamma=1.4)
    return (0.9 * stretched(aligned_face(lit, head.landmarks, FRAME_SIZE))).astype(np.uint8)


def statue(head: Head, azimuth: float, elevation: float) -> Floats:
    """The head in plaster, which is Lambertian."""
    shading = 0.9 * head.shading(light_from(azimuth, elevation), ambient=0)
    return aligned_face(shading, head.landmarks, FRAME_SIZE)


def statue_figure(head: Head, rng: np.random.Generator) -> Array:
    photos = [statue(head, *rng.uniform(-22, 22, 2)).ravel() for _ in range(10)]
    plane = nis.Eigenspace.fit(nis.normalize(photos), dimensions=2)
    row = eigenspace_row(plane, "Ten photos of a statue give an eigenplane", shape=_SHAPE)
    corners = 2 * np.sqrt(plane.variances) * np.array([[1, 0], [-1, 0], [0, 1]])
    relit = [Tile(stretched(x.reshape(_SHAPE)), "a new light") for x in plane.image_at(corners)]
    shadows = []
    for light in ((42, 30), (-15, 52)):
        image = nis.normalize(statue(head, *light).ravel())
        done = nis.correct(image, plane, threshold=0.15, max_iterations=30)
        before, after = (x.reshape(_SHAPE) * 235 / image.max() for x in (image, done.images))
        noise = tinted(before, done.noise.reshape(_SHAPE))
        shadows += [Tile(before, "input"), Tile(noise, "detected noise"), Tile(after, "result")]
    return sheet([Row(row.heading, [*row.tiles, *relit]), Row("Cast shadows removed", shadows)])


def individual_figure(head: Head) -> Array:
    lights = [(0, 0), (22, 5), (-22, 5), (0, 25), (10, -20), (-12, -10)]
    faces = [Face.from_cropped(photo(head, *light)) for light in lights]
    space = individual_eigenspace(faces, canonical.bundled_model(), 3)
    blocked = photo(head, -10, 12)
    blocked[78:176, 20:118] = 30 + 25 * (np.indices((98, 98)).sum(axis=0) // 9 % 2)
    shadowed = photo(head, 12, 8)
    across = np.add.outer(np.arange(192), 0.6 * np.arange(168))
    shadowed = (shadowed * np.where(abs(across - 115) < 28, 0.3, 1)).astype(np.uint8)
    tiles = [
        tile
        for damaged in (shadowed, blocked)
        for tile in triplet_row(correct(damaged, cropped=True, like=faces)).tiles
    ]
    heading = "Six photos give a person's eigenface"
    return sheet([eigenspace_row(space, heading), Row("A shadow and a block removed", tiles)])


def with_glasses(image: Array) -> Array:
    drawn = image.copy()
    for x in (36, 130):
        cv2.ellipse(drawn, (x, 53), (33, 22), 0, 0, 360, (15,), 4, cv2.LINE_AA)
        cv2.ellipse(drawn, (x + 14, 64), (9, 4), -30, 0, 360, (255,), -1, cv2.LINE_AA)
    return cv2.line(drawn, (69, 48), (97, 48), (15,), 4, cv2.LINE_AA)


def canonical_figure(heads: list[Head]) -> Array:
    tiles = []
    for image in (photo(heads[0], 38, 28), with_glasses(photo(heads[1], -8, 10))):
        tiles.append(Tile(image, "input"))
        for dimensions in (3, 45):
            done = correct(image, cropped=True, method=Method("paper", 0.3, dimensions, 20))
            tiles.append(Tile(done.image, f"{dimensions}-D"))
    whole = eigenspace_row(canonical.bundled_model().whole, "The canonical eigenface")
    return sheet([whole, Row("The paper's loop on people that it has not seen", tiles)])


def _standardized(images: Floats) -> Floats:
    return unit_length(images - images.mean(axis=-1, keepdims=True))


def compare_normalisations(heads: list[Head], rng: np.random.Generator) -> None:
    """On statues under mild lights of any strength: ten to fit a plane, and ten to test it."""
    ways: dict[str, Callable[[Floats], Floats]] = {
        "average and variance": _standardized,
        "L2 norm": unit_length,
        "L1 norm (NIS)": nis.normalize,
    }
    albums = [
        np.array([statue(head, *rng.uniform(-22, 22, 2)).ravel() for _ in range(20)])
        * rng.uniform(0.2, 1, (20, 1))
        for head in heads
    ]
    print("| normalisation | an average moves, when normalised, by | variation outside a plane |")
    print("|---|---|---|")
    for name, normalize in ways.items():
        drifts, misses = [], []
        for images in map(normalize, albums):
            average, plane = images.mean(axis=0), nis.Eigenspace.fit(images[:10], dimensions=2)
            drifts.append(np.linalg.norm(normalize(average) - average) / np.linalg.norm(average))
            variation = np.sum((images[10:] - plane.mean) ** 2)
            misses.append(np.sum(plane.project_out(images[10:]) ** 2) / variation)
        print(f"| {name} | {np.mean(drifts):.1%} | {np.mean(misses):.1%} |")


def explanation_figure() -> Array:
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(f"{folder}/g", create=True, pipeline="nis") as gallery,
    ):
        for person in ("Ana", "Bo", "Chen", "Dara", "Eli"):
            gallery.enroll(person, photo_of(person, "even"))
        masked = cv2.imread(str(photo_of("Chen", "side-lit")), cv2.IMREAD_COLOR_RGB)
        assert masked is not None
        cv2.ellipse(masked, (150, 222), (66, 42), 0, 0, 360, (70, 90, 110), -1, cv2.LINE_AA)
        return gallery.explain(masked).picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    model, rng = HeadModel(parser.parse_args().head_model), np.random.default_rng(6)
    heads = [model.render(person, size=512) for person in range(2001, 2009)]
    PICTURES.mkdir(exist_ok=True)
    run_demo(PICTURES / "demo.jpg")
    save_picture(statue_figure(heads[0], rng), PICTURES / "statue.jpg")
    save_picture(individual_figure(heads[1]), PICTURES / "individual.jpg")
    save_picture(canonical_figure(heads[2:4]), PICTURES / "canonical.jpg")
    save_picture(explanation_figure(), PICTURES / "explain.jpg")
    compare_normalisations(heads, rng)


if __name__ == "__main__":
    main()
