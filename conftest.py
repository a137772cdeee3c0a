"""Fixtures for tests/ and for the plugins' tests."""

import functools
import http.server
import os
import shutil
import threading

import pytest
from helpers import PEOPLE
from hypothesis import settings

from facenis import Gallery, install_models
from facenis.demo import photo_of
from facenis.models.install import RESNET
from training.published import dlib_model, opencv_models

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_own_data(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(FACENIS_MODELS=str(home / "models"), FACENIS_GALLERY=str(home / "none.db"))
    os.environ.update(no_proxy="127.0.0.1")  # the tests' own servers


@pytest.fixture(scope="session")
def weights():
    return dlib_model(RESNET.file_name)


@pytest.fixture(scope="session")
def _models_folder(tmp_path_factory, weights):
    folder = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACENIS_MODELS", str(folder))
        install_models(weights.parent)
        install_models(opencv_models())
    return folder


@pytest.fixture
def deep_model(_models_folder, monkeypatch):
    monkeypatch.setenv("FACENIS_MODELS", str(_models_folder))


@pytest.fixture(scope="session")
def _enrolled(tmp_path_factory):
    path = tmp_path_factory.mktemp("enrolled") / "people.db"
    with Gallery(path, create=True, pipeline="nis") as gallery:
        for person in PEOPLE:
            gallery.enroll(person, photo_of(person, "even"))
    return path


@pytest.fixture
def address(_enrolled, tmp_path):
    (tmp_path / "gallery").mkdir()
    return shutil.copy(_enrolled, tmp_path / "gallery")


@pytest.fixture
def gallery(address, monkeypatch):
    """Five people with one photo each. It is the command line's default gallery too."""
    monkeypatch.setenv("FACENIS_GALLERY", address)
    with Gallery(address) as opened:
        yield opened


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the loopback URL at which it is served."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
