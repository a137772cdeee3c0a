import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facenis.faces.geometry import apply, resample, similarity

POINTS = np.array([[0, 0], [40, 3], [21, 50.0]])


@given(st.floats(-180, 180), st.floats(0.1, 9), st.floats(-99, 99))
def test_a_similarity_is_recovered_from_its_points(angle, scale, shift):
    transform = cv2.getRotationMatrix2D((shift, 7), angle, scale)
    np.testing.assert_allclose(similarity(POINTS, apply(transform, POINTS)), transform, atol=1e-6)


@given(st.floats(-180, 180), st.floats(0.5, 14), st.integers(-3, 3))
def test_a_chip_shows_the_right_place_at_any_scale(angle, scale, shift):
    """Each pixel of the image holds its own coordinates, which averaging leaves as they are."""
    image = np.dstack(np.indices((1401, 1403), np.float32)[::-1])
    to_image = cv2.getRotationMatrix2D((31.5, 31.5), angle, scale)
    to_image[:, 2] += 668 + shift
    expected = apply(to_image, np.dstack(np.indices((64, 64))[::-1]))
    np.testing.assert_allclose(resample(image, to_image, (64, 64)), expected, atol=0.1)


@given(st.integers(1, 9), st.integers(1, 9), st.floats(-9000, 9000))
def test_a_large_chip_beyond_a_tiny_image_continues_its_edge(height, width, shift):
    to_image = np.array([[40, 0, shift], [0, 40, -shift]])
    assert (resample(np.full((height, width), 7, np.uint8), to_image, (64, 64)) == 7).all()
