import numpy as np
import pytest
from helpers import FACES, face_of, needs_faces
from hypothesis import given
from hypothesis import strategies as st

from facenis import Gallery, Pipeline
from facenis.engine import crops, serialization
from facenis.faces.features import Features
from facenis.faces.quality import Quality
from facenis.io.photos import grey_levels


@st.composite
def pictures(draw, sides):
    """Noise, with as much of black, white and pure colours as of anything between."""
    dtype, rng = draw(st.sampled_from([np.uint8, np.uint16])), np.random.default_rng(0)
    shape = draw(sides), draw(sides), *draw(st.sampled_from([(), (3,)]))
    return (rng.uniform(-0.5, 1.5, shape).clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


@given(pictures(st.integers(1, 200)))
def test_any_crop_is_stored_without_loss(pixels):
    for stored in (pixels, crops.subsampled(pixels)):
        read = crops.decode(crops.encode(stored))
        assert read.dtype == pixels.dtype
        np.testing.assert_array_equal(read, stored)


@given(pictures(st.integers(177, 200)))
def test_subsampling_keeps_every_grey_level(pixels):
    np.testing.assert_allclose(
        grey_levels(crops.subsampled(pixels)), grey_levels(pixels), atol=0.01
    )


@pytest.mark.usefixtures("deep_model")
def test_a_network_makes_the_same_of_a_stored_face():
    pipeline, face = Pipeline("fused"), face_of("Ana", "side-lit")
    features = pipeline.describe(face)
    stored = serialization.unpack_face(serialization.pack_sample(face, features))
    assert not np.array_equal(stored.crop, face.crop)
    again = pipeline.describe(stored)
    np.testing.assert_array_equal(again.corrected, features.corrected)
    assert again.embedding @ features.embedding > 0.995


@pytest.mark.parametrize(("offset", "most_bytes"), [(0, 10_000), (1000, 40_000)])
def test_a_corrected_face_keeps_its_detail_and_its_blanks(offset, most_bytes):
    corrected = Pipeline("nis").describe(face_of("Ana")).corrected + np.float32(offset)
    corrected[:9] *= bool(offset)
    content = serialization.pack_features(Features(corrected, np.empty(0), Quality()))
    read = serialization.unpack_features(content).corrected
    assert np.corrcoef(read.ravel(), corrected.ravel())[0, 1] > 0.9999
    np.testing.assert_array_equal(read == 0, corrected == 0)
    assert len(content) < most_bytes


@needs_faces
@pytest.mark.usefixtures("deep_model")
def test_a_large_face_takes_under_100_kb_before_and_after_an_export(tmp_path):
    with Gallery(tmp_path / "first.db", create=True) as gallery:
        empty = gallery.info().bytes
        for folder in (FACES / "rooms").iterdir():
            gallery.enroll(folder.name, sorted(folder.iterdir())[:2], face="center")
        gallery.export(tmp_path / "all.zip")
        portrait = gallery.portrait(folder.name)
    Gallery.restore(tmp_path / "all.zip", tmp_path / "second.db")
    for name in ("first.db", "second.db"):
        with Gallery(tmp_path / name) as gallery:
            assert 60_000 < (gallery.info().bytes - empty) / gallery.info().samples < 100_000
            np.testing.assert_array_equal(gallery.portrait(folder.name), portrait)
