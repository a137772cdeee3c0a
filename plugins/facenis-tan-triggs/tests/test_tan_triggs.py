import numpy as np
import pytest

from facenis import Pipeline, evaluate
from facenis.core import bundled
from facenis.evaluation import summarize
from facenis.testing import check_stage

TanTriggs = pytest.importorskip("facenis_tan_triggs").TanTriggs


def test_it_conforms():
    check_stage("correct", TanTriggs())


def test_it_is_nearly_blind_to_exposure():
    face = np.random.default_rng(0).uniform(100, 250, (1, 96, 84)).astype(np.float32)
    bright, dim = TanTriggs().correct(face), TanTriggs().correct(face / 4)
    assert abs(bright - dim).mean() < 0.05 * abs(bright).mean()


def test_it_recognises_through_its_entry_point(tmp_path):
    (tmp_path / "own.toml").write_text('[correct]\nstage = "tan-triggs"\ngamma = 0.25')
    rates = summarize(evaluate(bundled.DEMO_PEOPLE, Pipeline(tmp_path / "own.toml")))[0].rates
    assert rates["rank_1"].value == 1
