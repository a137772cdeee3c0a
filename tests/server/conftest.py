import pytest

from benchmarks.service import connect, serving


@pytest.fixture
def link(gallery):
    """What the real command prints."""
    with serving(gallery.path) as (printed, _):
        yield printed


@pytest.fixture
def client(link):
    with connect(link) as opened:
        yield opened
