from pathlib import Path

import cv2
import pytest

from facenis import Gallery, Pipeline, PipelineError
from facenis.demo import photo_of
from facenis.plugin import ModelFile
from facenis.testing import check_stage

facenis_yunet = pytest.importorskip("facenis_yunet")

MODEL = Path(__file__).parents[4] / "shared" / "models" / "yunet_n_dynamic.onnx"
needs_model = pytest.mark.skipif(not MODEL.exists(), reason="no YuNet model here")


@needs_model
def test_it_conforms():
    check_stage("detect", facenis_yunet.YuNet(ModelFile(MODEL.read_bytes())))


@needs_model
def test_a_downloaded_model_finds_a_side_lit_face(served, tmp_path):
    folder, url = served
    (folder / "yunet.onnx").write_bytes(MODEL.read_bytes())
    facenis_yunet.download(tmp_path / "yunet.onnx", f"{url}/yunet.onnx")
    (tmp_path / "own.toml").write_text('[detect]\nstage = "yunet"\nmodel = "yunet.onnx"')
    with Gallery(tmp_path / "own.db", create=True, pipeline=tmp_path / "own.toml") as gallery:
        gallery.enroll("Ana", photo_of("Ana", "even"))
        assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"


def test_a_download_that_is_no_model_is_not_kept(served, tmp_path):
    folder, url = served
    (folder / "yunet.onnx").write_text("<html>Sign in</html>")
    with pytest.raises(cv2.error):
        facenis_yunet.download(tmp_path / "yunet.onnx", f"{url}/yunet.onnx")
    assert list(tmp_path.iterdir()) == [folder]


def test_the_model_must_be_named(tmp_path):
    (tmp_path / "own.toml").write_text('[detect]\nstage = "yunet"')
    with pytest.raises(PipelineError, match="'model' is needed"):
        Pipeline(tmp_path / "own.toml")
