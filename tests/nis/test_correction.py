import numpy as np
import pytest
from numpy.testing import assert_allclose

from facenis.nis import Eigenspace, correct, correct_robustly, normalize, relative_residue

SHAPE = (48, 48)
Y, X = np.mgrid[-0.6:0.6:48j, -0.6:0.6:48j]
ALBEDO = 0.7 + 0.2 * np.sin(20 * X) * np.cos(14 * Y)
SURFACE = (np.dstack([X, Y, np.sqrt(1 - X**2 - Y**2)]) * ALBEDO[..., None]).reshape(-1, 3)


def lit(x, y):
    return SURFACE @ [x, y, 1]


@pytest.fixture(scope="module")
def plane():
    lights = np.random.default_rng(0).uniform(-0.35, 0.35, (10, 2))
    return Eigenspace.fit(normalize([lit(*light) for light in lights]))


def shadowed(image, rows, columns, gain=0.1):
    damaged = image.reshape(SHAPE).copy()
    damaged[rows, columns] *= gain
    return damaged.ravel()


def distance(first, second):
    return abs(normalize(first) - normalize(second)).sum()


def test_the_median_shift_restores_the_zero_level(plane):
    glare = normalize(shadowed(lit(0, 0), slice(19, 29), slice(19, 29), gain=6))
    residue = relative_residue(glare, plane).reshape(SHAPE)
    raw = (plane.project_out(glare) / plane.reconstruct(glare)).reshape(SHAPE)
    assert raw[:10].mean() < -0.1
    assert abs(residue[:10].mean()) < 0.02
    assert residue[19:29, 19:29].min() > 3


def test_the_papers_loop_repairs_a_shadow_and_leaves_a_sound_image(plane):
    clean = lit(0.2, -0.1)
    damaged = shadowed(clean, slice(5, 15), slice(20, 30))
    result = correct([damaged, clean], plane, threshold=0.3)
    assert distance(result.images[0], clean) < 0.2 * distance(damaged, clean)
    assert np.array_equal(result.noise[0], damaged != clean)
    assert_allclose(result.images[1], normalize(clean))
    assert result.converged.all()
    assert result.iterations[1] == 0 < result.iterations[0]
    assert_allclose(correct(damaged, plane, threshold=0.3).images, result.images[0])


def test_a_capped_loop_says_that_it_did_not_converge(plane):
    damaged = shadowed(lit(0, 0), slice(0, 20), slice(0, 30))
    assert not correct(damaged, plane, threshold=0.05, max_iterations=1).converged


@pytest.mark.parametrize("gain", [0.05, 3])
def test_the_robust_fit_survives_an_occluder_that_defeats_the_loop(plane, gain):
    clean = lit(0.1, 0.2)
    damaged = shadowed(clean, slice(0, 26), slice(0, 28), gain)
    robust = correct_robustly(damaged, plane, shape=SHAPE)
    assert robust.converged
    assert distance(robust.images, clean) < 0.05 * distance(damaged, clean)
    assert distance(correct(damaged, plane).images, clean) > 0.2 * distance(damaged, clean)
