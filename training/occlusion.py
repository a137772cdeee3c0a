"""Train the network that tells which pixels of an aligned face are covered, or in a cast shadow."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.faces.face import Face
from facenis.faces.geometry import (
    FRAME_LANDMARKS,
    FRAME_SIZE,
    compose,
    resample,
    resizing,
    similarity,
)
from facenis.faces.occlusion import MARGIN, network_input
from facenis.models.canonical import SIZE
from training import overlays
from training.heads import HeadModel, aligned_face, light_from
from training.networks import Example, export, prepare, train
from training.scenes import Studio, log_uniform

_STENCILS_OF_A_KIND = 500
_THIN: dict[overlays.Stencil, float] = {
    overlays.text: 0.36,
    overlays.logo: 0.12,
    overlays.fence: 0.16,
    overlays.spectacles: 0.36,
}
_SOLID: dict[overlays.Stencil, float] = {
    overlays.sunglasses: 0.25,
    overlays.mask: 0.3,
    overlays.patch: 0.45,
}
_BRIDGE_OF_THE_NOSE = np.s_[16:32, 37:47]
_SHARE_IN_SPECTACLES = 0.25  # generous, since real ones must not be taught as skin


class Examples:
    """Real and rendered faces, shaded, drawn over and exposed at random."""

    def __init__(self, studio: Studio, heads: HeadModel) -> None:
        self._studio, self._rng = studio, studio.rng
        faces = [Face.cut(photo.grey, photo.landmarks).aligned(SIZE) for photo in studio.photos]
        self._real = _without_spectacles(faces)
        self._rendered: list[Floats] = []
        self._shadings: list[Floats] = []
        for person in range(80):
            self._add_renders(heads, person)
        self._stencils: dict[overlays.Stencil, list[Floats]] = {
            draw: [_small(draw(self._rng)) for _ in range(_STENCILS_OF_A_KIND)]
            for draw in (*_THIN, *_SOLID, overlays.slats)
        }

    def __call__(self) -> Example:
        rng = self._rng
        face, cover = self._face(), np.zeros(SIZE[::-1], np.float32)
        if rng.random() < 0.02:
            face, cover = self._texture(face), cover + 1
        is_lit_first = rng.random() < 0.6  # a stamp is drawn after the light, a mask is lit
        face, shadow = self._shaded(face) if is_lit_first else (face, 0 * cover)
        if rng.random() < 0.25:
            face, cover = self._covered(face, cover)
        for _ in range(rng.choice(3, p=[0.45, 0.5, 0.05])):
            face, cover = self._marked(face, cover)
        if not is_lit_first:
            face, shadow = self._shaded(face)
        face, blown = self._exposed(face)
        truth = np.stack([np.maximum(cover, blown), shadow * (1 - cover)])
        return network_input(face), np.pad(truth, ((0, 0), (0, 0), (MARGIN, MARGIN)), mode="edge")

    def _add_renders(self, heads: HeadModel, person: int) -> None:
        rng = self._rng
        head = heads.render(person, size=192, yaw=rng.normal(0, 6), pitch=rng.normal(0, 4))
        view = compose(similarity(FRAME_LANDMARKS, head.landmarks), resizing(SIZE, FRAME_SIZE))
        even = head.photograph(light_from(0, 10), ambient=0.5)
        self._rendered.append(aligned_face(even / even.max(), head.landmarks, SIZE))
        for _ in range(12):
            light = light_from(np.clip(rng.normal(0, 55), -115, 115), rng.uniform(-40, 65))
            maps = head.shading(light, ambient=0), head.shading_without_cast_shadows(light)
            self._shadings.append(resample(np.dstack(maps).astype(np.float32), view, SIZE))

    def _any(self, images: list[Floats]) -> Floats:
        image = images[self._rng.integers(len(images))]
        return image[:, ::-1] if self._rng.random() < 0.5 else image

    def _stencil(self, shares: dict[overlays.Stencil, float]) -> Floats:
        kind = list(shares)[self._rng.choice(len(shares), p=list(shares.values()))]
        return self._any(self._stencils[kind])

    def _face(self) -> Floats:
        """Snapshots are soft, so some are sharpened and given pores, as in a studio."""
        rng = self._rng
        face = self._any(self._real if rng.random() < 0.9 else self._rendered)
        view = cv2.getRotationMatrix2D((42, 48), rng.normal(0, 2), np.exp(rng.normal(0.02, 0.05)))
        view = view + np.column_stack([np.zeros((2, 2)), rng.normal(0, 1.2, 2)])
        face = cv2.warpAffine(
            face, view, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        if rng.random() < 0.55:
            detail = face - cv2.GaussianBlur(face, (0, 0), rng.uniform(0.7, 1.6))
            pores = rng.standard_normal(face.shape, np.float32) * log_uniform(rng, 0.003, 0.04)
            face = (face + rng.uniform(0.3, 2.5) * detail) * (1 + pores)
        return 150 * (face.clip(1) / (face.mean() + 1)) ** log_uniform(rng, 0.6, 1.7)

    def _shaded(self, face: Floats) -> tuple[Floats, Floats]:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.42:
            return face, np.zeros_like(face)
        if kind < 0.52:
            slats = self._stencil({overlays.slats: 1})
            return face * (1 - rng.uniform(0.3, 0.9) * slats), (slats > 0.5).astype(np.float32)
        ambient, gamma = log_uniform(rng, 0.005, 0.4), rng.uniform(0.45, 1)
        light, unshadowed = ((self._any(self._shadings) + ambient) ** gamma).transpose(2, 0, 1)
        return face * light, (light < 0.7 * unshadowed).astype(np.float32)

    def _texture(self, face: Floats) -> Floats:
        """Cloth, clutter or a blank gradient, in the face's range of brightness or out of it."""
        rng = self._rng
        clutter = self._studio.backdrop(max(SIZE))[:, : SIZE[0]]
        ramp = np.tensordot(rng.normal(0, 0.003, 2), np.indices(face.shape) - 45, 1)
        level = float(face.mean()) * log_uniform(rng, 0.08, 2.2)
        pattern = ((clutter + 5) / (clutter.mean() + 5)) ** rng.choice([0, 0.15, 1, 1])
        return np.asarray(level * pattern * (1 + ramp), np.float32)

    def _covered(self, face: Floats, cover: Floats) -> tuple[Floats, Floats]:
        stencil, opacity = self._stencil(_SOLID), self._rng.choice([1, 1, 1, 0.85])
        return face + opacity * stencil * (self._texture(face) - face), np.maximum(
            cover, stencil > 0.3
        )

    def _marked(self, face: Floats, cover: Floats) -> tuple[Floats, Floats]:
        rng, stencil = self._rng, self._stencil(_THIN)
        brightest = float(np.quantile(face[::4, ::4], 0.95))
        ink = brightest * rng.choice(
            [rng.uniform(0, 0.35), rng.uniform(1, 1.8), rng.random()], p=[0.4, 0.48, 0.12]
        )
        opacity = 1 if rng.random() < 0.5 else log_uniform(rng, 0.15, 0.9)
        if rng.random() < 0.1:  # an outline or a drop shadow
            rim = cv2.dilate(stencil, np.ones((3, 3), np.uint8))
            face, cover = face * (1 - 0.8 * opacity * rim), np.maximum(cover, rim > 0.25)
        return face + opacity * stencil * (ink - face), np.maximum(cover, stencil > 0.2)

    def _exposed(self, face: Floats) -> tuple[Floats, Floats]:
        rng = self._rng
        face = face.astype(np.float32).clip(0)
        if rng.random() < 0.15:  # a small face, enlarged
            width = int(rng.integers(24, 70))
            small = cv2.resize(face, (width, width * 8 // 7), interpolation=cv2.INTER_AREA)
            grain = rng.standard_normal(small.shape, np.float32) * log_uniform(rng, 0.3, 6)
            face = cv2.resize(small + grain, SIZE, interpolation=cv2.INTER_LANCZOS4)
        if rng.random() < 0.05:
            face = face * (rng.uniform(1, 2.5) * 255 / (float(face.mean()) + 1))
            return face.clip(0, 255), (face > 255).astype(np.float32)
        face = self._studio.expose(face * (min(1, 200 / (float(face.max()) + 1))))
        if rng.random() < 0.15:  # a sensor at high gain
            face += (
                rng.standard_normal(face.shape, np.float32)
                * log_uniform(rng, 0.02, 0.25)
                * face.mean()
            )
        return face.clip(0, 255).astype(np.float32), np.zeros_like(face)


def _small(stencil: Floats) -> Floats:
    return cv2.resize(stencil.astype(np.float32), SIZE, interpolation=cv2.INTER_AREA)


def _without_spectacles(faces: list[Floats]) -> list[Floats]:
    """Model-labelled: spectacles draw a horizontal edge across the bridge of the nose."""

    def bridge(face: Floats) -> float:
        rows = np.log1p(face)[_BRIDGE_OF_THE_NOSE].mean(axis=1)
        return float(np.abs(np.diff(rows, 2)).max())

    return sorted(faces, key=bridge)[: round((1 - _SHARE_IN_SPECTACLES) * len(faces))]


def _block(before: int, after: int, *, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class UNet(nn.Module):  # type: ignore[misc]
    """Works at half size and below, and gives four pixels for each of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.PixelUnshuffle(2), _block(8, 16), _block(16, 16))
        self.middle = nn.Sequential(_block(16, 32, stride=2), _block(32, 32))
        self.coarse = nn.Sequential(
            _block(32, 48, stride=2), _block(48, 48, dilation=2), _block(48, 32, dilation=3)
        )
        self.to_fine = nn.Sequential(_block(32, 32), nn.Conv2d(32, 16, 1))
        self.answer = nn.Sequential(_block(16, 16), nn.Conv2d(16, 8, 1), nn.PixelShuffle(2))

    def forward(self, image: Tensor) -> Tensor:
        fine = self.fine(image)
        middle = self.middle(fine)
        middle = middle + functional.interpolate(self.coarse(middle), scale_factor=2)
        return self.answer(fine + functional.interpolate(self.to_fine(middle), scale_factor=2))


def loss_of(output: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, which favours large covers, and Dice, which gives thin ones an equal say."""
    found = torch.sigmoid(output)
    overlap, total = (found * truth).sum(dim=(2, 3)), (found + truth).sum(dim=(2, 3))
    dice = 1 - (2 * overlap + 60) / (total + 60)
    entropy = functional.binary_cross_entropy_with_logits(output, truth, reduction="none")
    return ((2 * entropy.mean(dim=(2, 3)) + dice) * torch.tensor([1, 0.4])).mean()


def main() -> None:
    studio, steps = prepare(__doc__, steps=18_000, seed=5)
    network = UNet()
    train(network, Examples(studio, studio.heads), loss_of, steps=steps, batch=24)
    export(network, bundled.OCCLUSION, shape=(2, SIZE[1], SIZE[0] + 2 * MARGIN), free_axes={})


if __name__ == "__main__":
    main()
