import numpy as np
import pytest
from helpers import face_of
from onnx import TensorProto, helper, numpy_helper

from facenis import Gallery, Pipeline, PipelineError
from facenis.core import bundled
from facenis.demo import photo_of
from facenis.models.install import SFACE
from facenis.plugin import Face, ModelFile
from facenis.stages.embed import SfaceEmbedder
from facenis.testing import check_stage
from training.published import opencv_models

OnnxEmbedder = pytest.importorskip("facenis_onnx").OnnxEmbedder


def pooling_model():
    """The mean of each channel over a 7×7 grid: an answer that can be worked out by hand."""
    weights = np.full((3, 1, 16, 16), 1 / 256, np.float32)
    nodes = [
        helper.make_node(
            "Conv", ["chip", "weights"], ["cells"], group=3, kernel_shape=[16, 16], strides=[16, 16]
        ),
        helper.make_node("Flatten", ["cells"], ["embedding"]),
    ]
    chip = helper.make_tensor_value_info("chip", TensorProto.FLOAT, [1, 3, 112, 112])
    output = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [1, 147])
    graph = helper.make_graph(
        nodes, "pooling", [chip], [output], [numpy_helper.from_array(weights, "weights")]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def test_it_conforms():
    check_stage("embed", OnnxEmbedder(ModelFile(pooling_model())))


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, -1, -0.6]), ({"mean": 0, "scale": 1, "channels": "bgr"}, [51, 0, 255])],
)
def test_the_input_is_scaled_and_ordered_as_asked(options, expected):
    face = Face.from_cropped(np.full((192, 168, 3), (255, 0, 51), np.uint8))
    vector = OnnxEmbedder(ModelFile(pooling_model()), **options).embed(face)
    np.testing.assert_allclose(vector.reshape(3, -1).mean(axis=1), expected, atol=0.01)


def test_it_names_nobody_until_calibrated(tmp_path):
    (tmp_path / "model.onnx").write_bytes(pooling_model())
    (tmp_path / "own.toml").write_text('[embed]\nstage = "onnx"\nmodel = "model.onnx"')
    with Gallery(tmp_path / "own.db", create=True, pipeline=tmp_path / "own.toml") as gallery:
        gallery.import_people(bundled.DEMO_PEOPLE)
        assert "calibrate" in gallery.identify(photo_of("Ana", "even"))[0].reason
        gallery.calibrate()
        assert gallery.identify(photo_of("Ana", "even"))[0].person == "Ana"


def test_a_file_that_is_no_model_fails_when_the_pipeline_is_built(tmp_path):
    (tmp_path / "own.toml").write_text('[embed]\nstage = "onnx"\nmodel = "own.toml"')
    with pytest.raises(PipelineError, match="embed stage 'onnx'"):
        Pipeline(tmp_path / "own.toml")


@pytest.mark.usefixtures("deep_model")
def test_it_runs_the_published_sface_as_the_built_in_stage_does():
    model = ModelFile((opencv_models() / SFACE.file_name).read_bytes())
    embedder, face = OnnxEmbedder(model, mean=0, scale=1), face_of("Ana")
    check_stage("embed", embedder)
    built_in = SfaceEmbedder().raw(face.arcface_chip())  # which works in 8 bits
    assert np.linalg.norm(embedder.embed(face) - built_in) < 0.05 * np.linalg.norm(built_in)
