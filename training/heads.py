"""Render people who do not exist, from the ICT-FaceKit head model."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from facenis.core.arrays import Array, Floats, Mask
from facenis.faces.face import Face
from training.raster import rasterise, vertex_normals
from training.skin import paint

_SKIN_END = 11248
_EYEBALLS = range(21451, 24591)
_FIVE_OF_68 = [36, 39, 42, 45, 33]
_FIELD_CM = 30.0
_GAMMA = 2.2


@dataclass(frozen=True)
class Head:
    """One view of one person, ready to be lit. Heights are in pixels, towards the camera."""

    height: Floats
    normals: Floats
    reflectance: Floats
    mask: Mask
    landmarks: Floats
    gloss: float

    def shading(self, light: Floats, *, ambient: float) -> Floats:
        """The light that reaches each pixel: Lambertian, with cast shadows."""
        return self._direct(light) + ambient * self._openness()

    def photograph(self, light: Floats, *, ambient: float, gamma: float = _GAMMA) -> Floats:
        """RGB in about 0..1, on black."""
        halfway = light + np.array([0, 0, 1])
        glint = (self.normals @ (halfway / np.linalg.norm(halfway))).clip(0) ** 30
        direct = self._direct(light)
        linear = self.reflectance * (direct + ambient * self._openness())[..., None]
        linear += (self.gloss * glint * np.minimum(4 * direct, 1))[..., None]
        return np.asarray((linear * self.mask[..., None]).clip(0) ** (1 / gamma), np.float32)

    def shading_without_cast_shadows(self, light: Floats) -> Floats:
        return np.asarray((self.normals @ light).clip(0), np.float32)

    def _direct(self, light: Floats) -> Floats:
        facing = (self.normals @ light).clip(0) * self._unshadowed(light)
        return cv2.GaussianBlur(facing.astype(np.float32), (0, 0), len(facing) / 500)

    def _unshadowed(self, light: Floats) -> Floats:
        """March over the height map towards the light; near misses give a penumbra."""
        size, sideways = len(self.height), max(float(np.hypot(light[0], light[1])), 1e-3)
        blocked = np.full_like(self.height, -1)
        for step in np.geomspace(1.5, size / 3, 28):
            dx, dy = step * light[0] / sideways, -step * light[1] / sideways
            shift = np.array([[1, 0, -dx], [0, 1, -dy]])
            ahead = cv2.warpAffine(self.height, shift, (size, size), borderValue=(-size,))
            slope = (ahead - self.height - 0.5) / np.float32(step)
            np.maximum(blocked, slope, out=blocked)
        clearance = np.arctan2(light[2], sideways) - np.arctan(blocked)
        return np.asarray((0.5 + clearance / 0.15).clip(0, 1))

    def _openness(self) -> Floats:
        """Hollows, such as eye sockets, get less of the room's light."""
        size = len(self.height)
        hollow = cv2.GaussianBlur(self.height, (0, 0), size / 40) - self.height
        return np.asarray(np.exp(-hollow.clip(0) * 25 / size) * (0.6 + 0.4 * self.normals[..., 2]))


class HeadModel:
    def __init__(self, path: Path) -> None:
        with np.load(path) as model:
            self._average: Floats = model["vertices"]
            self._modes: Floats = model["identity_modes"].astype(np.float32)
            self._landmarks: Array = model["landmarks_68"][_FIVE_OF_68]
            triangles = model["triangles"]
        index = np.arange(len(self._average))
        self._is_eye = np.isin(index, _EYEBALLS)
        self._triangles = triangles[((index < _SKIN_END) | self._is_eye)[triangles].all(axis=1)]

    def render(self, person: int, *, size: int, yaw: float = 0, pitch: float = 0) -> Head:
        """The person of this seed, turned by angles in degrees, in a square image."""
        rng = np.random.default_rng(person)
        identity = rng.standard_normal(len(self._modes)).astype(np.float32)
        shape = self._average + np.tensordot(identity, self._modes, 1)
        shape = Rotation.from_euler("yx", [yaw, pitch], degrees=True).apply(shape)
        centre = shape[self._landmarks].mean(axis=0) - [0, 1.5, 0]
        points = (shape - centre) * [1, -1, 1] * (size / _FIELD_CM) + [size / 2, size / 2, 0]
        attributes = np.column_stack(
            [points[:, 2], vertex_normals(shape, self._triangles), self._average, self._is_eye]
        )
        image, mask = rasterise(points, self._triangles, attributes, size)
        return Head(
            height=np.where(mask, image[..., 0], -size).astype(np.float32),
            normals=image[..., 1:4],
            reflectance=paint(image[..., 4:7], image[..., 7] > 0.5, person),
            mask=mask,
            landmarks=points[self._landmarks, :2],
            gloss=rng.uniform(0.02, 0.1),
        )


def light_from(azimuth: float, elevation: float) -> Floats:
    """The unit vector towards a light; degrees to the right of, and above, the camera."""
    a, e = np.radians([azimuth, elevation])
    return np.array([np.sin(a) * np.cos(e), np.sin(e), np.cos(a) * np.cos(e)], np.float32)


def random_light(rng: np.random.Generator) -> Floats:
    return light_from(rng.uniform(-115, 115), rng.uniform(-45, 65))


def aligned_face(photograph: Floats, landmarks: Floats, size: tuple[int, int]) -> Floats:
    """The frame of a rendered photograph, as grey levels."""
    return Face.cut((photograph.clip(0, 1) * 65535).astype(np.uint16), landmarks).aligned(size)
