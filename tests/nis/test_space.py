import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from facenis.nis import Eigenspace, correct, correct_robustly, local_nis, normalize
from facenis.nis.streaming import StreamingComponents

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds)
def test_nis_is_closed_under_averaging(rng):
    average = rng.dirichlet(np.ones(5)) @ normalize(rng.uniform(0, 255, (5, 40)))
    assert_allclose(normalize(average), average)


@given(seeds, st.floats(1e-3, 1e3))
def test_nis_is_blind_to_gain(rng, gain):
    images = rng.uniform(1, 255, (3, 12, 10))
    assert_allclose(normalize(gain * images.reshape(3, -1)), normalize(images.reshape(3, -1)))
    assert_allclose(local_nis(gain * images, offset=0), local_nis(images, offset=0), atol=1e-9)


@given(seeds)
def test_a_shadowless_lambertian_surface_spans_a_plane(rng):
    normals = np.column_stack([rng.uniform(-0.5, 0.5, (200, 2)), np.ones(200)])
    surface = normals * rng.uniform(0.2, 1, (200, 1))
    lights = np.column_stack([rng.uniform(-0.8, 0.8, (11, 2)), np.ones(11)]) * rng.uniform(
        1, 9, (11, 1)
    )
    *seen, unseen = normalize(lights @ surface.T)
    plane = Eigenspace.fit(seen)
    assert plane.dimensions == 2
    assert_allclose(plane.reconstruct(unseen), unseen)


@given(seeds, st.floats(0, 1))
def test_equations_1_and_2(rng, alpha):
    space = Eigenspace.fit(normalize(rng.uniform(0, 1, (6, 50))))
    x, noise = space.image_at(rng.normal(0, 0.003, 5)), normalize(rng.uniform(0, 1, 50))
    y, phi, centred = (1 - alpha) * x + alpha * noise, space.basis.T, noise - space.mean
    projection = (1 - alpha) * space.project(x) + alpha * phi.T @ centred
    assert_allclose(space.project(y), projection, atol=1e-12)
    assert_allclose(
        space.project_out(y), alpha * centred - alpha * phi @ phi.T @ centred, atol=1e-12
    )


@given(seeds)
def test_an_eigenspace_and_its_linear_subspace_convert_into_each_other(rng):
    photos = rng.uniform(0, 255, (4, 60))
    space = Eigenspace.fit(normalize(photos))
    linear = space.linear_basis()
    assert_allclose(linear @ linear.T, np.eye(4), atol=1e-9)
    assert_allclose(photos @ linear.T @ linear, photos)
    probe = rng.uniform(0, 1, 60)
    for rows in (linear, photos):
        assert_allclose(
            Eigenspace.from_linear_basis(rows).reconstruct(probe), space.reconstruct(probe)
        )


@given(seeds, st.integers(1, 30), st.integers(2, 30))
def test_fit_agrees_with_the_singular_values(rng, count, pixels):
    images = rng.normal(size=(count, pixels))
    space = Eigenspace.fit(images)
    assert space.dimensions == min(count - 1, pixels)
    assert_allclose(space.basis @ space.basis.T, np.eye(space.dimensions), atol=1e-6)
    singular = np.linalg.svd(images - images.mean(axis=0), compute_uv=False)[: space.dimensions]
    assert_allclose(space.variances, singular**2 / count, atol=1e-9)
    assert_allclose(Eigenspace.fit(images[::-1]).basis[:1], space.basis[:1], atol=1e-6)


def test_streaming_gives_the_components_of_the_whole():
    rng = np.random.default_rng(0)
    images = (rng.normal(size=(900, 80)) * 0.8 ** np.arange(80) + 3).astype(np.float32)
    images = images[np.argsort(images[:, 0])]  # so that the batches' means differ
    stream = StreamingComponents(80, 4)
    for batch in np.array_split(images, 70):
        stream.add(batch)
    streamed, whole = stream.eigenspace(), Eigenspace.fit(images, dimensions=4)
    for part in ("mean", "basis", "variances"):
        assert_allclose(getattr(streamed, part), getattr(whole, part), atol=2e-3)


@pytest.mark.parametrize("level", [0, 7, 255])
def test_black_and_constant_images_give_no_nan(level):
    flat = np.full((2, 64), level, np.uint8)
    varied = Eigenspace.fit(normalize(np.random.default_rng(0).integers(0, 255, (4, 64))))
    assert_allclose(normalize(flat), 1 / 64)
    assert_allclose(local_nis(flat.reshape(2, 8, 8)), 0, atol=1e-3)
    assert Eigenspace.fit(normalize(flat)).dimensions == 0
    for space in (varied, Eigenspace.fit(normalize(flat))):
        for result in (correct(flat, space), correct_robustly(flat, space, shape=(8, 8))):
            assert_allclose(result.images.sum(axis=1), 1, rtol=1e-5)


def test_hot_paths_stay_float32():
    images = np.random.default_rng(0).integers(0, 255, (4, 64), np.uint8)
    space = Eigenspace.fit(normalize(images))
    results = [
        space.project_out(normalize(images)),
        local_nis(images.reshape(4, 8, 8)),
        correct(images, space).images,
        correct_robustly(images, space, shape=(8, 8)).images,
    ]
    assert {result.dtype for result in results} == {np.dtype(np.float32)}


def test_an_eigenspace_is_immutable():
    mean = np.ones(3)
    space = Eigenspace(mean, np.eye(3)[:1], np.ones(1))
    mean[0] = 9
    assert space.mean[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        space.basis[0, 0] = 2
    with pytest.raises(AttributeError):
        space.mean = mean


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_impossible_intensities_are_refused(bad):
    with pytest.raises(ValueError, match="finite intensities"):
        normalize([1, bad])
