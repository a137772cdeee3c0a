from dataclasses import dataclass

import numpy as np
import pytest
from helpers import PEOPLE, album, image, run

import facenis
from facenis import Box, Gallery, GalleryError, Pipeline, PipelineError
from facenis.core import bundled
from facenis.demo import photo_of
from facenis.nis import local_nis
from facenis.plugin import Alignment
from facenis.testing import check_stage

BUILT_IN = [p for p in facenis.installed_plugins() if p.origin == "facenis" and p.kind != "sink"]


@dataclass(frozen=True)
class Plain:
    sigma: float = 1.0
    size = (56, 64)

    def correct(self, faces):
        return local_nis(faces, sigma=self.sigma)


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("plugin", BUILT_IN, ids=lambda plugin: plugin.name)
def test_the_built_in_stages_conform(plugin):
    check_stage(plugin.kind, plugin.build({}))


def corrector(function):
    return type("Faulty", (), {"size": (56, 64), "correct": staticmethod(function)})()


def in_place(faces):
    faces /= 2
    return faces


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "stage", "promise"),
    [
        ("detect", Plain(), "members of a detect"),
        (
            "detect",
            type("Eager", (), {"detect": lambda *_: [Box(60, 70, 240, 250)]})(),
            "find nothing",
        ),
        ("correct", corrector(in_place), "leave its input"),
        ("correct", corrector(lambda faces: faces[:, ::2]), "keep the shape"),
        ("correct", corrector(lambda faces: faces - faces.mean()), "on its own"),
        ("correct", corrector(lambda faces: faces / faces.mean((1, 2), keepdims=True)), "finite"),
        ("correct", corrector(lambda faces: faces * np.random.default_rng().random()), "alike"),
    ],
)
def test_the_conformance_suite_names_the_broken_promise(kind, stage, promise):
    with pytest.raises(AssertionError, match=promise):
        check_stage(kind, stage)


def test_a_stage_passed_as_an_object_names_nobody_until_calibrated(tmp_path):
    path, photo = tmp_path / "own.db", photo_of("Eli", "side-lit")
    with Gallery(path, create=True, pipeline=Pipeline("nis", correct=Plain())) as gallery:
        gallery.import_people(album(tmp_path / "people", PEOPLE, ["even", "under-exposed"]))
        [result] = gallery.identify(photo)
        assert (result.person, result.candidates[0].person) == (None, "Eli")
        assert "facenis calibrate" in result.reason
        gallery.calibrate(false_match_rate=0.05)
        assert gallery.identify(photo)[0].person == "Eli"
        assert gallery.identify(photo_of("stranger", "side-lit"))[0].person is None
    assert "passing the same pipeline" in run("identify", photo, "--gallery", path).err
    with pytest.raises(GalleryError, match="rebuild"):
        Gallery(path, pipeline=Pipeline("nis", correct=Plain(sigma=2)))


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[detect]\nstage = "hogg"', "'hogg' is installed; the choices are: cnn, hog"),
        ("[match]\nreech = 1", "no option 'reech'; its options are: reach"),
        ('[match]\nreach = "far"', "reach must be of type float"),
        ("[register]\ndimensions = -1", "dimensions must be 0 or more"),
        ("[detector]\nthreshold = 1", "kinds of stage are detect, align"),
        ('detect = "hog"', "write \\[detect\\]"),
        ('extends = "best"', "choose paper, nis, fused"),
        ('[correct]\nmodel = "gone.npz"', "cannot read the model"),
        ("match = false", "needs a matcher or an embedder"),
        ("[[detect]]\n[[detect]]", "has one detect stage"),
        ("[match", "cannot read the pipeline"),
    ],
)
def test_a_wrong_recipe_fails_when_built_and_names_the_choices(tmp_path, toml, cause):
    (tmp_path / "own.toml").write_text(toml)
    with pytest.raises(PipelineError, match=cause):
        Pipeline(tmp_path / "own.toml")


def test_stages_that_do_not_fit_together_fail_when_built():
    with pytest.raises(PipelineError, match=r"correct stage 'Faulty' failed.*shape"):
        Pipeline("nis", correct=corrector(lambda faces: faces.reshape(len(faces), -1)))


def test_spelling_out_a_default_or_changing_the_detector_keeps_the_calibration(tmp_path):
    (tmp_path / "own.toml").write_text(
        '\ufeff[match]\r\nreach = 0.06\r\n[detect]\r\nstage = "hog"', encoding="utf-8"
    )
    assert Pipeline(tmp_path / "own.toml").calibration_key == Pipeline("nis").calibration_key
    (tmp_path / "own.toml").write_text("[match]\nreach = 0.1")
    assert Pipeline(tmp_path / "own.toml").calibration is None


@pytest.mark.usefixtures("gallery")
def test_a_broken_plugin_breaks_only_the_pipelines_that_use_it(tmp_path):
    info = tmp_path / "broken-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[facenis.correct]\nbad = broken:X\nlocal = broken:X\n")
    (tmp_path / "broken.py").write_text("raise RuntimeError('no GPU')")
    (tmp_path / "bad.toml").write_text('[correct]\nstage = "bad"')
    env = {"PYTHONPATH": str(tmp_path)}
    assert run("verify", "Ana", photo_of("Ana", "even"), env=env).code == 0
    listed = {line["name"]: line for line in run("plugins", "--format", "jsonl", env=env).lines}
    assert "no GPU" in listed["bad"]["error"]
    assert listed["regional"] == {
        "kind": "match",
        "name": "regional",
        "origin": "facenis",
        "options": {"reach": 0.06},
        "error": None,
    }
    done = run("gallery", "rebuild", "--pipeline", tmp_path / "bad.toml", env=env)
    assert (done.code, "from broken cannot be loaded: no GPU" in done.err) == (2, True)


@pytest.mark.parametrize("name", facenis.__all__)
def test_every_public_name_is_there(name):
    assert getattr(facenis, name).__name__ == name


def test_objects_with_other_options_have_other_fingerprints():
    class Ordinary:
        size = (56, 64)

        def __init__(self, gains):
            self.gains = gains

        def correct(self, faces):
            return faces * self.gains[0]

    options = [(1,), (2,), (2,), np.ones(1), np.full(1, 2.0)]
    assert len({Pipeline("nis", correct=Ordinary(gains)).fingerprint for gains in options}) == 4


def test_objects_that_differ_only_in_private_state_have_other_fingerprints():
    class Secretive:
        size = (56, 64)

        def __init__(self, gain):
            self._settings = {"gain": gain}

        def correct(self, faces):
            return faces * self._settings["gain"]

    assert len({Pipeline("nis", correct=Secretive(gain)).fingerprint for gain in (1, 2, 2)}) == 2


def test_only_local_nis_keeps_its_calibration_with_a_users_canonical_model(tmp_path):
    for preset, is_kept in (("nis", True), ("paper", False)):
        toml = f"extends = '{preset}'\n[correct]\nmodel = '{bundled.CANONICAL}'"
        (tmp_path / "own.toml").write_text(toml)
        assert (Pipeline(tmp_path / "own.toml").calibration is not None) == is_kept


def test_an_aligner_that_reports_no_cover_changes_no_score():
    class Unaware:
        def align(self, grey, box):
            found = Pipeline("nis").aligner.align(grey, box)
            return found and Alignment(found.landmarks, found.confidence)

    first, second = np.array(image("Ana")), np.array(image("Bo"))
    first[110:140, 80:220] = second[110:140, 80:220] = 10
    own, plugged = (
        facenis.compare(first, second, pipeline=p)
        for p in ("nis", Pipeline("nis", align=Unaware()))
    )
    assert (bool(own), plugged) == (False, own)


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize(
    ("toml", "channels"),
    [
        ('extends = "fused"\nmatch = false', 1),
        ('[embed]\nstage = "resnet"', 2),
        ('extends = "fused"\n[[embed]]\nstage = "sface"\n[[embed]]\nstage = "resnet"', 3),
    ],
)
def test_a_pipeline_may_have_an_embedder_alone_or_two(gallery, tmp_path, toml, channels):
    (tmp_path / "own.toml").write_text(toml)
    gallery.rebuild(tmp_path / "own.toml")
    face = gallery.pipeline.made_up_face()
    assert gallery.pipeline.compare(face, [gallery.pipeline.register([face])]).raw.shape == (
        1,
        channels,
    )
    gallery.export(tmp_path / "out.zip")
    Gallery.restore(tmp_path / "out.zip", tmp_path / "copy.db")
    with Gallery(tmp_path / "copy.db") as copy:
        assert copy.explain(photo_of("Bo", "under-exposed")).result.candidates[0].person == "Bo"
        assert copy.check() == []
