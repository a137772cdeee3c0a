"""The frame that faces are aligned to, and resampling between it and a photo.

Points are (x, y), with whole numbers at pixel centres. A transform is a 2×3 affine matrix.
"""

import math

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats

FRAME_SIZE = (168, 192)
"""Width and height of an aligned face, and the framing that a cropped face is taken to have."""

FRAME_LANDMARKS = np.array([[15, 50], [55, 50], [110, 50], [150, 50], [82, 118]], np.float64)
"""The four eye corners from left to right, then the base of the nose."""

MIRRORED_LANDMARKS = [3, 2, 1, 0, 4]
"""The order that landmarks take when the image is flipped."""

ARCFACE_SIZE = (112, 112)
"""The chip that ArcFace, SFace and most networks since were trained on."""

ARCFACE_KEYPOINTS = np.array(
    [[38.29, 51.7], [73.53, 51.5], [56.03, 71.74], [41.55, 92.37], [70.73, 92.2]]
)
"""In that chip: the eyes' centres, the tip of the nose, and the corners of the mouth."""

MIRRORED_KEYPOINTS = [1, 0, 2, 4, 3]

ARCFACE_LANDMARKS = np.array([[31.2, 52.6], [45.1, 53.1], [66.6, 53.1], [80.5, 52.6], [55.9, 79.4]])
"""Where that leaves the frame's landmarks, in the median face of 300 snapshots."""

# Where a face's box (brows to chin, cheek to cheek) lies in the frame.
_BOX_CENTRE = np.array([82.5, 100.0])
_BOX_SIDE = 230.0

_MOST_SAMPLES = 450_000  # beyond this, it is quicker to halve the image first


def similarity(source: Floats, target: Floats) -> Floats:
    """The rotation, scale and shift that take `source` points nearest to `target` points."""
    # As complex numbers a similarity is t = a·s + b, so least squares is one division.
    s, t = _complex(source), _complex(target)
    s_mean, t_mean = sum(s) / len(s), sum(t) / len(t)
    agreement = sum((p - s_mean).conjugate() * q for p, q in zip(s, t, strict=True))
    a = agreement / (sum(abs(p - s_mean) ** 2 for p in s) + 1e-30)
    b = t_mean - a * s_mean
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def _complex(points: Floats) -> list[complex]:
    """For a handful of points, plain Python is several times as fast as NumPy."""
    return [complex(x, y) for x, y in points.tolist()]


def apply(transform: Floats, points: Floats) -> Floats:
    return points @ transform[:, :2].T + transform[:, 2]


def compose(outer: Floats, inner: Floats) -> Floats:
    """The transform that applies `inner` first."""
    composed = outer[:, :2] @ inner
    composed[:, 2] += outer[:, 2]
    return composed


def invert(transform: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(transform))


def scale_of(transform: Floats) -> float:
    return math.sqrt(abs(transform[0, 0] * transform[1, 1] - transform[0, 1] * transform[1, 0]))


def resizing(source: tuple[float, float], target: tuple[float, float]) -> Floats:
    """The transform from an image of one (width, height) to the same picture at another."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])


def face_square(landmarks: Floats) -> tuple[float, float, float]:
    """The centre and side of the box of the face that has these landmarks."""
    frame_to_image = similarity(FRAME_LANDMARKS, landmarks)
    x, y = apply(frame_to_image, _BOX_CENTRE)
    return float(x), float(y), _BOX_SIDE * scale_of(frame_to_image)


def typical_landmarks(x: float, y: float, side: float) -> Floats:
    """Where the landmarks of an upright face would be in this square."""
    return (FRAME_LANDMARKS - _BOX_CENTRE) * (side / _BOX_SIDE) + [x, y]


def scaled(image: Array, scale: float, *, roughly: bool = False) -> Array:
    """By averaging; or `roughly`, which is far quicker and lets a little more noise through."""
    height, width = (max(round(length * scale), 1) for length in image.shape[:2])
    most = 0 if roughly else 2 * _MOST_SAMPLES  # OpenCV is far quicker at exact halves
    while image.size > most and image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    method = cv2.INTER_LINEAR if roughly else cv2.INTER_AREA
    return cv2.resize(image, (width, height), interpolation=method)


def resample(
    image: Array,
    chip_to_image: Floats,
    size: tuple[int, int],
    *,
    interpolation: int = cv2.INTER_LINEAR,
) -> Array:
    """Cut a chip of (width, height) from an image, whose edge pixels continue outwards."""
    # Bilinear sampling aliases when it shrinks, so sample finely and then average.
    fineness = math.ceil(scale_of(chip_to_image) - 0.01) or 1
    fine = (size[0] * fineness, size[1] * fineness)
    if fineness > 2 and math.prod(fine + image.shape[2:]) > _MOST_SAMPLES:
        half, image_to_half = _halved_around(image, chip_to_image, size)
        return resample(half, compose(image_to_half, chip_to_image), size)
    chip = cv2.warpAffine(
        image,
        compose(chip_to_image, resizing(fine, size)),
        fine,
        flags=interpolation | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(chip, size, interpolation=cv2.INTER_AREA)


def _halved_around(
    image: Array, chip_to_image: Floats, size: tuple[int, int]
) -> tuple[Array, Floats]:
    """The part of the image that a chip covers, at half its size, and the transform to that."""
    if min(image.shape[:2]) < 2:
        image = cv2.copyMakeBorder(image, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    width, height = size
    corners = apply(chip_to_image, np.array([[-1, -1], [width, -1], [-1, height], [width, height]]))
    spans = []
    for places, length in zip(corners.T.tolist(), image.shape[1::-1], strict=True):
        start = min(max(int(min(places)), 0), length - 2)
        spans.append((start, max(int(min(max(places) + 2, length) - start) // 2, 1)))
    (left, across), (top, down) = spans
    half = cv2.resize(image[top : top + 2 * down, left : left + 2 * across], (across, down))
    return half, np.array([[0.5, 0, -0.25 - left / 2], [0, 0.5, -0.25 - top / 2]])


def yaw_of(keypoints: Floats) -> float:
    """How far the nose's tip lies to one side of the line from the eyes to the mouth.

    It is in units of that line's length: about 0 from the front, and 0.5 in profile.
    """
    left_eye, right_eye, nose, *corners = _complex(keypoints)
    eyes, mouth = (left_eye + right_eye) / 2, sum(corners) / 2
    return abs(((nose - eyes) / (mouth - eyes + 1e-9)).imag)


def arcface_placement(keypoints: Floats) -> Floats:
    """The transform from the ArcFace chip to the image that has these keypoints.

    The error is least in the chip, as it was when the networks were trained. Fitted the other way
    round, a profile, whose keypoints lie close together, would come out too large.
    """
    return invert(similarity(keypoints, ARCFACE_KEYPOINTS))


def landmarks_from(keypoints: Floats) -> Floats:
    """Where a frontal face with these keypoints would have its landmarks."""
    return apply(arcface_placement(keypoints), ARCFACE_LANDMARKS)
