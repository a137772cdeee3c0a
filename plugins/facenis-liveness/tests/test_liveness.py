import io
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FACES, image, run

from facenis import Box, Gallery, Pipeline, PipelineError
from facenis.io.photos import load_photo
from facenis.plugin import ModelError, Network
from facenis.testing import check_stage

liveness = pytest.importorskip("facenis_liveness")
from facenis_liveness.check import cut  # noqa: E402
from facenis_liveness.checkpoint import read_checkpoint  # noqa: E402
from facenis_liveness.graph import to_onnx  # noqa: E402
from facenis_liveness.weights import MODELS  # noqa: E402

# A copy of the maker's two models and three sample photos.
PUBLISHED = Path(os.environ.get("FACENIS_TEST_MINIFASNET", FACES.parent / "models/minifasnet"))
needs_weights = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="MiniFASNet is not here")


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("FACENIS_MODELS", str(tmp_path / "models"))
    (tmp_path / "live.toml").write_text('[check]\nstage = "liveness"')
    return tmp_path / "live.toml"


@pytest.fixture
def installed(recipe):
    liveness.install(PUBLISHED)
    return recipe


def made_up_weights():
    """The architecture at a small width, with each kind of block."""
    rng, weights = np.random.default_rng(0), {}

    def layer(name, norm, *shape):
        weights[f"{name}.weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for part, middle in [("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1)]:
            weights[f"{norm}.{part}"] = middle + rng.uniform(-0.3, 0.3, shape[0])

    def unit(name, *shape, prelu=True):
        layer(f"{name}.conv", f"{name}.bn", *shape)
        if prelu:
            weights[f"{name}.prelu.weight"] = rng.uniform(-0.5, 0.5, shape[0])

    unit("conv1", 8, 3, 3, 3)
    weights["conv1.conv.weight"] /= 8
    unit("conv2_dw", 8, 1, 3, 3)
    for block in ["conv_23", "conv_34", "conv_45", *(f"conv_{n}.model.0" for n in (3, 4, 5))]:
        unit(f"{block}.conv", 13, 8, 1, 1)
        unit(f"{block}.conv_dw", 13, 1, 3, 3)
        unit(f"{block}.project", 8, 13, 1, 1, prelu=False)
    gate = "conv_4.model.0.se_module"
    layer(f"{gate}.fc1", f"{gate}.bn1", 4, 8, 1, 1)
    layer(f"{gate}.fc2", f"{gate}.bn2", 8, 4, 1, 1)
    unit("conv_6_sep", 16, 8, 1, 1)
    unit("conv_6_dw", 16, 1, 5, 5, prelu=False)
    layer("linear", "bn", 6, 16)
    weights["prob.weight"] = rng.normal(0, 0.5, (3, 6))
    return {name: values.astype(np.float32) for name, values in weights.items()}


def numpy_convolution(x, kernel, stride, padding, groups):
    x = np.pad(x[0], [(0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel.shape[2:], (1, 2))
    formula = "cyxij,ocij->oyx" if groups == 1 else "oyxij,ocij->oyx"
    return np.einsum(formula, windows[:, ::stride, ::stride], kernel)[None]


def numpy_norm(x, mean, variance, gain, shift):
    mean, variance, gain, shift = (v[:, None, None] for v in (mean, variance, gain, shift))
    return (x - mean) / np.sqrt(variance + 1e-5) * gain + shift


def reference(w, x, convolve, normalise, prelu, exp):
    """MiniFASNet layer by layer, as its maker defines it, with NumPy's operations or PyTorch's."""

    def norm(x, name):
        parts = "running_mean", "running_var", "weight", "bias"
        return normalise(x, *(w[f"{name}.{part}"] for part in parts))

    def unit(x, name, stride=1, padding=0, groups=1, linear=False):
        x = norm(convolve(x, w[f"{name}.conv.weight"], stride, padding, groups), f"{name}.bn")
        return x if linear else prelu(x, w[f"{name}.prelu.weight"])

    def block(x, name, stride):
        x = unit(x, f"{name}.conv")
        x = unit(unit(x, f"{name}.conv_dw", stride, 1, x.shape[1]), f"{name}.project", linear=True)
        if f"{(se := f'{name}.se_module')}.fc1.weight" in w:
            gate = x.mean((2, 3))[:, :, None, None]
            gate = norm(convolve(gate, w[f"{se}.fc1.weight"], 1, 0, 1), f"{se}.bn1").clip(0)
            x = x / (1 + exp(-norm(convolve(gate, w[f"{se}.fc2.weight"], 1, 0, 1), f"{se}.bn2")))
        return x

    x = unit(x, "conv1", 2, 1)
    x = unit(x, "conv2_dw", 1, 1, x.shape[1])
    for stage in (3, 4, 5):
        x = block(x, f"conv_{stage - 1}{stage}", 2)
        for name in sorted({k[:14] for k in w if k.startswith(f"conv_{stage}.model.")}):
            x = x + block(x, name, 1)
    x = unit(x, "conv_6_sep")
    x = unit(x, "conv_6_dw", groups=x.shape[1], linear=True).reshape(1, -1) @ w["linear.weight"].T
    odds = exp(norm(x[:, :, None, None], "bn").reshape(1, -1) @ w["prob.weight"].T)
    return odds / odds.sum()


def batches():
    for person, context in [("Ana", 1), ("Bo", 2.7), ("Chen", 4)]:
        patch = cut(np.asarray(image(person)), Box(90, 90, 170, 170), context)
        yield np.ascontiguousarray(patch.transpose(2, 0, 1)[None, ::-1])


def test_the_graph_agrees_with_the_architecture_in_numpy():
    def prelu(x, slopes):
        return np.where(x > 0, x, x * slopes[:, None, None])

    weights = made_up_weights()
    network, answers = Network(lambda: to_onnx(weights)), []
    for batch in batches():
        answers.append(reference(weights, batch, numpy_convolution, numpy_norm, prelu, np.exp))
        np.testing.assert_allclose(network(batch), answers[-1], rtol=1e-4)
    assert np.ptp(answers, axis=0).max() > 0.01


@needs_weights
@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.file_name)
def test_it_agrees_with_pytorch(model):
    torch = pytest.importorskip("torch")
    functional, path = torch.nn.functional, PUBLISHED / model.file_name
    theirs = {k.removeprefix("module."): v for k, v in torch.load(path, map_location="cpu").items()}
    ours = read_checkpoint(path.read_bytes())
    assert list(ours) == list(theirs)
    assert all(np.array_equal(ours[name], theirs[name].numpy()) for name in ours)

    def convolve(x, kernel, stride, padding, groups):
        return functional.conv2d(x, kernel, None, stride, padding, 1, groups)

    network = Network(lambda: to_onnx(ours))
    operations = convolve, functional.batch_norm, functional.prelu, torch.exp
    for batch in batches():
        expected = reference(theirs, torch.from_numpy(batch), *operations).numpy()
        np.testing.assert_allclose(network(batch), expected, rtol=2e-3)


def test_a_file_of_weights_can_build_nothing_else():
    with pytest.raises(pickle.UnpicklingError, match="BytesIO"):
        read_checkpoint(pickle.dumps(io.BytesIO))


def test_a_cut_stays_within_the_photo():
    ramp = np.broadcast_to(np.arange(200, dtype=np.uint8)[None, :, None], (100, 200, 3)).copy()
    for box, context, ends in [
        (Box(90, 40, 110, 60), 4, (60, 139)),
        (Box(0, 0, 50, 50), 4, (0, 99)),
    ]:
        assert cut(ramp, box, context)[0, [0, -1], 0] == pytest.approx(ends, abs=1)


def test_missing_or_wrong_weights_say_what_to_do(recipe, served):
    with pytest.raises((ModelError, PipelineError), match="run `facenis-liveness install`"):
        Pipeline(recipe)
    folder, url = served
    with pytest.raises(ModelError, match="--from FOLDER"):
        liveness.install(url=url)
    for model in MODELS:
        (folder / model.file_name).write_bytes(b"something else")
    with pytest.raises(ModelError, match="digest"):
        liveness.install(url=url)
    assert not (recipe.parent / "models").exists()


@needs_weights
def test_it_installs_from_a_mirror_and_conforms(recipe, served):
    for model in MODELS:
        shutil.copy(PUBLISHED / model.file_name, served[0])
    liveness.install(url=served[1])
    check_stage("check", liveness.Liveness())
    assert Pipeline(recipe).checks


@needs_weights
@pytest.mark.parametrize(("sample", "is_live"), [("T1", True), ("F1", False), ("F2", False)])
def test_the_makers_samples_are_judged_rightly(installed, tmp_path, sample, is_live):
    photo, path = PUBLISHED / f"image_{sample}.jpg", tmp_path / "people.db"
    with Gallery(path, create=True, pipeline=installed) as gallery:
        gallery.enroll("Ana", photo)
        (visit,) = gallery.watch([photo] * 10)
    done = run("verify", "Ana", photo, "--gallery", path)
    assert (done.code == 0, visit.person == "Ana") == (is_live, is_live)
    assert is_live or ("print or a screen" in visit.reason and "print" in done.out)


@needs_weights
def test_what_it_cannot_judge_does_not_pass(installed, tmp_path):
    colour = load_photo(PUBLISHED / "image_T1.jpg").pixels
    with Gallery(tmp_path / "people.db", create=True, pipeline=installed) as gallery:
        box = gallery.enroll("Ana", colour)[0].box
        close = colour[Box.around(*box.centre, 1.4 * box.width).slices]
        for photo, cause in [(colour[..., [1, 1, 1]], "no colour"), (close, "fills the picture")]:
            result = gallery.verify("Ana", photo)
            assert (result.status, cause in result.reason) == ("poor_quality", True)
