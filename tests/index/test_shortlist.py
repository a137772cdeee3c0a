"""Searches of a gallery that is too large to score everyone."""

import shutil
from dataclasses import replace
from datetime import date
from itertools import islice

import numpy as np
import pytest
from helpers import LIGHTS, PEOPLE, face_of
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import crowds
from facenis import Gallery, Pipeline
from facenis.demo import photo_of
from facenis.engine import snapshot
from facenis.faces.features import Features
from facenis.gallery.index_blocks import pack_block, unpack_block
from facenis.index import codes
from facenis.index.blocks import Block, Index
from facenis.index.shortlist import Ranking, _aligned_signs
from facenis.nis.normalization import unit_length

CROWD = 600


def nobodies():
    pipeline = Pipeline("nis")
    faces = [pipeline.describe(face_of(person)) for person in PEOPLE]
    # Moved further than a region may shift, so that they have faces' texture but are nobody.
    donors = [
        Features(np.roll(f.corrected, step, (0, 1)), f.embedding, f.quality)
        for f in faces
        for step in range(9, 60, 7)
    ]
    return crowds.mixed([donors])


@pytest.fixture(scope="module")
def _crowded(_enrolled, tmp_path_factory):
    path = shutil.copy(_enrolled, tmp_path_factory.mktemp("crowded"))
    crowds.fill(path, "nis", nobodies(), CROWD)
    return path


@pytest.fixture
def crowded(_crowded, tmp_path):
    with Gallery(shutil.copy(_crowded, tmp_path)) as gallery:
        yield gallery


def answers(gallery):
    photos = [photo_of(person, light) for person in [*PEOPLE, "stranger"] for light in LIGHTS]
    return [results[0] for results in gallery.identify_many(photos)]


def test_the_shortlist_gives_the_exhaustive_searchs_answers(crowded, monkeypatch):
    assert crowded._session.engine.snapshot().is_shortlisted
    quick = answers(crowded)
    monkeypatch.setattr(snapshot, "EVERYONE_UP_TO", CROWD)
    full = answers(crowded)
    assert [result.person for result in quick] == [result.person for result in full]
    assert [r.person for r in quick[::4]] == [*PEOPLE, None]
    # The cohort is a sample of the gallery in one, and all of it in the other.
    scores = [[result.candidates[0].score for result in some[:20]] for some in (quick, full)]
    assert scores[0] == pytest.approx(scores[1], rel=0.08)


def test_the_threshold_is_that_of_the_whole_gallery(crowded, monkeypatch):
    quick = crowded.explain(photo_of("stranger", "even")).threshold
    monkeypatch.setattr(snapshot, "EVERYONE_UP_TO", CROWD)
    assert quick == pytest.approx(crowded.explain(photo_of("stranger", "even")).threshold, abs=0.2)


def test_changes_reach_the_shortlist(crowded):
    def named(person):
        [result] = crowded.identify(photo_of(person, "side-lit"), top=50)
        assert len(result.candidates) == 50
        return result.person

    assert (named("Ana"), named("Bo"), named("stranger")) == ("Ana", "Bo", None)
    with Gallery(crowded.path) as other:
        other.expire("Ana", date.today())
        other.remove("Bo")
        assert "enrolled as Ana" in other.enroll("Ann", photo_of("Ana", "side-lit"))[0].reason
        assert other.enroll("Finn", photo_of("stranger", "even"))[0].ok
        other.merge("Chen", "Finn")
    assert [named(p) for p in ("Ana", "Bo", "stranger", "Chen")] == [None, None, "Finn", "Finn"]
    assert crowded.check() == []


def test_the_embedding_of_a_cover_does_not_crowd_its_wearer_out():
    rng, own = np.random.default_rng(0), Pipeline("nis").describe(face_of("Ana"))
    people = [own, *islice(nobodies(), CROWD)]
    embeddings = unit_length(rng.standard_normal((len(people), 128)))
    cover = embeddings[-3:] = embeddings[-1]  # three people whom the network takes for it
    drawn = [codes.encode([replace(people[n], embedding=e)]) for n, e in enumerate(embeddings)]

    pixels, quality = own.corrected.copy(), own.quality._replace(hidden=7 / 8)
    pixels[len(pixels) // 8 :] = rng.standard_normal(pixels[len(pixels) // 8 :].shape)
    everyone = Block.unpack(pack_block(dict(enumerate(drawn))))
    ranking = Ranking(Features(pixels, cover, quality), Index([everyone]))
    assert 0 in ranking.best(3, 100, by_signs=True)


def test_a_blanked_cover_does_not_hide_its_wearer():
    own, crowd = Pipeline("nis").describe(face_of("Ana")), list(islice(nobodies(), 200))
    side_lit = Pipeline("nis").describe(face_of("Ana", "side-lit")).corrected.copy()
    side_lit[24:] = 0
    # Rivals who are blank in the same place agree with it bit for bit there.
    for rival in crowd[:40]:
        rival.corrected[24:] = 0
    block = Block.unpack(pack_block({n: codes.encode([f]) for n, f in enumerate([own, *crowd])}))
    tiles = block.signs.reshape(len(block.people), -1, codes.TILE_BYTES)
    assert _aligned_signs(replace(own, corrected=side_lit), tiles).argmax() == 0


@pytest.mark.parametrize(("place", "weak"), [(0, 0), (1500, 0), (5000, 1)])
def test_texture_finds_someone_whom_the_network_puts_far_down(place, weak):
    """Among its first 2,000; or anywhere, if it could make little of the face."""
    rng, own = np.random.default_rng(0), Pipeline("nis").describe(face_of("Ana"))
    embeddings = unit_length(rng.standard_normal((6001, 128)))
    probe = Features(own.corrected, embeddings[-1], own.quality._replace(weak=weak))
    textures = [codes.encode([face])[:2] for face in (own, *islice(nobodies(), 300))]
    drawn = [
        (*textures[1 + n % 300], codes.in_steps(e).tobytes()) for n, e in enumerate(embeddings)
    ]
    ana = int(np.argsort(-embeddings[:-1] @ probe.embedding)[place])
    drawn[ana] = (*textures[0], drawn[ana][2])
    blocks = [{n: drawn[n] for n in range(start, start + 500)} for start in range(0, 6000, 500)]
    index = Index([Block.unpack(pack_block(block)) for block in blocks])
    assert ana in Ranking(probe, index).first(3)
    assert ana not in Ranking(probe, index, without=[ana]).first(3)
    assert len(Ranking(probe, index).first(3000)) == 3000


@given(
    st.sets(st.integers(0, 2**31), min_size=1), st.tuples(*[st.integers(0, 9)] * 3), st.randoms()
)
def test_a_block_unpacks_to_what_was_packed(people, lengths, random):
    drawn = {person: tuple(map(random.randbytes, lengths)) for person in people}
    assert unpack_block(pack_block(drawn)) == drawn
