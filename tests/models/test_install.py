import bz2
import os
import shutil
import subprocess
import sys

import dlib
import numpy as np
import pytest
from helpers import face_of, run

from facenis import Gallery, ModelError, Pipeline, install_models
from facenis.core import bundled
from facenis.demo import photo_of
from facenis.models.install import RESNET, SFACE, YUNET
from facenis.stages.embed import RESNET_LANDMARKS, RESNET_SIZE, ResnetEmbedder
from training.published import opencv_models


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("FACENIS_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.mark.usefixtures("deep_model")
def test_the_converted_network_agrees_with_dlib(weights):
    chip = face_of("Ana").chip(RESNET_LANDMARKS, RESNET_SIZE).astype(np.uint8)
    expected = dlib.face_recognition_model_v1(str(weights)).compute_face_descriptor(chip)
    np.testing.assert_allclose(ResnetEmbedder().raw(chip), expected, atol=1e-5)


def test_a_download_is_installed_and_new_galleries_then_use_fused(models, served, tmp_path):
    folder, url = served
    shutil.copytree(opencv_models(), folder, dirs_exist_ok=True)
    assert Pipeline().name == "nis"
    assert run("models", "install", "--url", url).code == 0
    listed = {
        line["model"]: line["installed"]
        for line in run("models", "list", "--format", "jsonl").lines
    }
    assert (listed["sface"], listed["yunet"], listed["dlib-resnet"]) == (True, True, False)
    assert {path.stem for path in models.iterdir()} == {"sface", "yunet"}
    done = run("enroll", "Ana", photo_of("Ana", "even"), "--gallery", tmp_path / "new.db")
    assert ("pipeline fused" in done.err, "models install" in done.err) == (True, False)


def test_dlibs_network_is_downloaded_only_when_asked_for(models, served, weights):
    folder, url = served
    (folder / RESNET.download_name).write_bytes(bz2.compress(weights.read_bytes(), 1))
    assert run("models", "install", "--resnet", "--url", url).code == 0
    assert (list(models.iterdir()), Pipeline().name) == ([RESNET.path], "nis")


@pytest.mark.parametrize(("content", "cause"), [(b"other weights", "wrong SHA-256"), (None, "404")])
def test_a_bad_download_installs_nothing(models, served, content, cause):
    folder, url = served
    shutil.copy(opencv_models() / YUNET.file_name, folder)
    if content:
        (folder / SFACE.file_name).write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        install_models(url=url)
    assert not models.exists()


@pytest.mark.usefixtures("models")
def test_a_folder_without_the_files_says_what_is_missing(tmp_path):
    with pytest.raises(ModelError, match=SFACE.file_name):
        install_models(tmp_path)
    shutil.copy(opencv_models() / YUNET.file_name, tmp_path)
    assert f"still needs {SFACE.file_name}" in run("models", "install", "--from", tmp_path).err


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.usefixtures("models")
def test_only_a_terminal_is_offered_the_download_and_may_decline(tmp_path):
    enrol = ["enroll", "Ana", photo_of("Ana", "even"), "--gallery"]
    piped = run(*enrol, tmp_path / "piped.db").err
    assert ("facenis models install" in piped, "Download" in piped) == (True, False)
    terminal, inside = os.openpty()
    os.write(terminal, b"n\n")
    command = [sys.executable, "-m", "facenis", *enrol, tmp_path / "asked.db"]
    subprocess.run(command, stdin=inside, stderr=inside, stdout=subprocess.DEVNULL, check=True)
    assert "Download them now" in os.read(terminal, 9999).decode()
    assert not SFACE.path.exists()


@pytest.mark.parametrize("damage", ["missing", "changed"])
def test_a_fused_gallery_without_sound_weights_is_an_error(models, gallery, damage):
    install_models(opencv_models())
    gallery.rebuild("fused")
    for path in models.glob("sface.*"):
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
