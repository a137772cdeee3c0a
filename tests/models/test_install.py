import bz2

import dlib
import numpy as np
import pytest
from helpers import face_of, run

from facenis import Gallery, ModelError, Pipeline, install_models
from facenis.core import bundled
from facenis.demo import photo_of
from facenis.models import install
from facenis.stages.embed import CHIP_LANDMARKS, CHIP_SIZE, ResnetEmbedder


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("FACENIS_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.mark.usefixtures("deep_model")
def test_the_converted_network_agrees_with_dlib(weights):
    chip = face_of("Ana").chip(CHIP_LANDMARKS, CHIP_SIZE).astype(np.uint8)
    expected = dlib.face_recognition_model_v1(str(weights)).compute_face_descriptor(chip)
    np.testing.assert_allclose(ResnetEmbedder().raw(chip), expected, atol=1e-5)


def test_a_download_is_installed_and_new_galleries_then_use_fused(
    models, served, weights, tmp_path
):
    folder, url = served
    (folder / "weights.bz2").write_bytes(bz2.compress(weights.read_bytes(), 1))
    assert Pipeline().name == "nis"
    assert run("models", "install", "--url", f"{url}/weights.bz2").code == 0
    assert list(models.iterdir()) == [install.model_path()]
    assert run("models", "list", "--format", "jsonl").lines[-1]["installed"] is True
    done = run("enroll", "Ana", photo_of("Ana", "even"), "--gallery", tmp_path / "new.db")
    assert ("pipeline fused" in done.err, "models install" in done.err) == (True, False)


@pytest.mark.parametrize(
    ("name", "cause"), [("other.bz2", "wrong SHA-256"), ("gone", "404"), ("cut.bz2", "cannot read")]
)
def test_a_bad_download_installs_nothing(models, served, name, cause):
    folder, url = served
    (folder / "other.bz2").write_bytes(bz2.compress(b"other weights"))
    (folder / "cut.bz2").write_bytes(bz2.compress(b"other weights")[:20])
    with pytest.raises(ModelError, match=cause):
        install_models(url=f"{url}/{name}")
    assert not models.exists()


@pytest.mark.parametrize("damage", ["missing", "changed"])
def test_a_fused_gallery_without_sound_weights_is_an_error(models, weights, gallery, damage):
    path = install_models(weights)
    gallery.rebuild("fused")
    path.unlink() if damage == "missing" else path.write_bytes(path.read_bytes()[:-1] + b"!")
    done = run("identify", photo_of("Ana", "even"))
    assert (done.code, done.out, "facenis models install" in done.err) == (2, "", True)
    with Gallery(gallery.path) as same:
        same.remove("Ana")
        same.rebuild("nis")
        assert same.identify(photo_of("Bo", "backlit"))[0].person == "Bo"


@pytest.mark.usefixtures("deep_model")
def test_every_preset_has_a_calibration_and_the_bundle_is_small():
    assert all(Pipeline(name).calibration for name in ("paper", "nis", "fused"))
    assert sum(path.stat().st_size for path in bundled.DATA.rglob("*")) < 15_000_000
