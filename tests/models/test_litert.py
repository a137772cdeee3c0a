import cv2
import numpy as np
import onnx
import pytest
from helpers import face_of, run, run_python

from facenis import Pipeline, install_models
from facenis.core import bundled
from facenis.demo import photo_of
from facenis.models import litert
from facenis.models.install import SFACE, YUNET
from facenis.models.network import Network
from facenis.nis.normalization import unit_length
from facenis.parallel.threads import ordered_map
from training.published import opencv_models

pytestmark = pytest.mark.skipif(not litert.IS_AVAILABLE, reason="LiteRT has no wheel here")


def noise(shape, most=1):
    return np.random.default_rng(0).uniform(-most, most, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("graph", "shapes"),
    [
        (bundled.DETECTOR, [(1, 1, 101, 133), (1, 1, 18, 17), (1, 1, 160, 240)]),
        (bundled.LANDMARKS, [(2, 1, 64, 64), (1, 1, 64, 64)]),
        (bundled.OCCLUSION, [(1, 2, 96, 88)]),
    ],
)
def test_each_bundled_translation_agrees_with_its_graph(graph, shapes):
    for batch in map(noise, shapes):
        expected = Network(graph.read_bytes)(batch)
        np.testing.assert_allclose(litert.bundled_network(graph)(batch), expected, atol=1e-3)


@pytest.mark.usefixtures("deep_model")
def test_yunet_agrees_with_opencv_on_threads_that_change_its_shape():
    names = [output.name for output in onnx.load_from_string(YUNET.read_graph()).graph.output]
    batches = [abs(noise((1, 3, 32 * rows, 96), 255)) for rows in (1, 2, 3, 4, 5)]
    expected = [Network(YUNET.read_graph).outputs(batch, names) for batch in batches]
    network = YUNET.network(shapes=2)
    answers = ordered_map(lambda batch: network.outputs(batch, names), batches * 6, 3)
    for ours, theirs in zip(answers, expected * 6, strict=True):
        np.testing.assert_allclose(
            *(np.concatenate(o, axis=None) for o in (ours, theirs)), atol=1e-3
        )


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("light", ["even", "backlit"])
def test_sface_in_eight_bits_agrees_with_opencv(light):
    batch = face_of("Ana", light).arcface_chip().transpose(2, 0, 1)[None]
    ours, theirs = SFACE.network()(batch)[0], Network(SFACE.read_graph, input_name="data")(batch)[0]
    assert unit_length(ours) @ unit_length(theirs) > 0.998
    assert cv2.norm(ours) == pytest.approx(cv2.norm(theirs), rel=0.02)


@pytest.mark.parametrize("trouble", ["missing", "damaged", "another's", "cannot be written"])
def test_an_unsound_translation_is_made_again(tmp_path, monkeypatch, trouble):
    monkeypatch.setenv("FACENIS_MODELS", str(tmp_path))
    install_models(opencv_models())
    kept, face = tmp_path / "sface.litert", face_of("Ana")
    sound, expected = kept.read_bytes(), Pipeline("fused").describe(face).embedding
    kept.unlink()
    if trouble == "damaged":
        kept.write_bytes(sound[:5000] + bytes(5000) + sound[10_000:])
    elif trouble == "another's":
        kept.write_bytes((tmp_path / "yunet.litert").read_bytes())
    elif trouble == "cannot be written":
        kept.mkdir()
    np.testing.assert_array_equal(Pipeline("fused").describe(face).embedding, expected)
    assert kept.is_dir() or kept.read_bytes() == sound


@pytest.mark.usefixtures("deep_model")
def test_a_gallery_gives_the_same_answers_where_there_is_no_litert(gallery):
    gallery.rebuild("fused")
    command = ["identify", photo_of("Ana", "side-lit"), "--format", "jsonl"]
    usual = run(*command)
    without = run_python("sys.modules['ai_edge_litert'] = None", *command)
    assert (usual.err, without.err, without.lines[0]["person"]) == ("", "", "Ana")
    scores = [done.lines[0]["candidates"][0]["score"] for done in (usual, without)]
    assert scores[0] == pytest.approx(scores[1], abs=0.3)
