"""A `fused` gallery and its export, both made by 0.2.0 with dlib's network and calibrated."""

import shutil

import pytest
from helpers import ROOT, run

from facenis import Gallery
from facenis.demo import photo_of

OLD = ROOT / "tests" / "galleries"


@pytest.fixture
def old(tmp_path, monkeypatch):
    path = shutil.copy(OLD / "fused-0.2.0.sqlite", tmp_path)
    monkeypatch.setenv("FACENIS_GALLERY", path)
    return path


def assert_whole(gallery):
    names = [gallery.identify(photo_of(p, "side-lit"))[0].person for p in ("Ana", "Bo", "Chen")]
    assert names == ["Ana", "Bo", None]
    assert (gallery.info().samples, gallery.check(), gallery.info().own_calibration) == (
        2,
        [],
        False,
    )
    assert gallery.pipeline.recipe.stages["embed"] == {"stage": "sface"}


@pytest.mark.usefixtures("old")
def test_without_the_new_models_it_is_listed_and_exported_and_a_search_names_the_step(tmp_path):
    assert [line["person"] for line in run("gallery", "list", "--format", "jsonl").lines] == [
        "Ana",
        "Bo",
    ]
    for command in (["export", tmp_path / "out.zip"], ["check"], ["show", "Ana"]):
        assert run("gallery", *command).code == 0
    done = run("identify", photo_of("Ana", "even"))
    assert (done.code, "run `facenis models install`" in done.err) == (2, True)


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("pipeline", [None, "fused"])
def test_with_them_it_is_rebuilt_from_its_crops(old, pipeline):
    with Gallery(old, pipeline=pipeline) as gallery:
        assert_whole(gallery)


@pytest.mark.usefixtures("deep_model")
def test_its_export_restores(tmp_path):
    Gallery.restore(OLD / "fused-0.2.0.zip", tmp_path / "new.db")
    with Gallery(tmp_path / "new.db") as gallery:
        assert_whole(gallery)


@pytest.mark.usefixtures("gallery")
def test_a_nis_gallery_is_told_of_fused_once_the_models_are_there(request):
    def is_told():
        return "rebuild --pipeline fused" in run("identify", photo_of("Ana", "even")).err

    assert not is_told()
    request.getfixturevalue("deep_model")
    assert is_told()
