"""One suite for both adapters. Set SOURCEGATE_TEST_QDRANT_URL to run the server's against a real one."""

import os
from contextlib import closing
from dataclasses import replace

import bm25s
import pytest

from sourcegate.api.doctor import Unmet
from sourcegate.retrieval import conformance, hybrid, sampling, terms
from sourcegate.retrieval.conformance import both_legs, point, scattered, where
from sourcegate.retrieval.edge import EdgeIndex
from sourcegate.retrieval.index import Audience, Where
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.conformance import Scratch
from sourcegate.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def edge(tmp_path):
    with closing(EdgeIndex(tmp_path / "index", "catalog", "model")) as index:
        yield index


@pytest.fixture
def server(qdrant):
    url = os.environ.get("SOURCEGATE_TEST_QDRANT_URL")
    settings = Settings(qdrant_url=url) if url else Settings(qdrant_url=qdrant.url, qdrant_api_key=qdrant.api_key)
    with closing(Cluster(settings)) as cluster:
        (scratch := Scratch(cluster)).make()
        yield scratch
        scratch.drop()


@pytest.fixture(params=["edge", "server"])
def index(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("check", conformance.CHECKS.values(), ids=lambda check: check.__name__)
def test_it_conforms(index, check):
    check(index)


def test_both_adapters_give_the_same_scores(edge, server):
    for index in (edge, server):
        index.upsert(scattered(range(1, 400)) + scattered(range(400, 600), tag=2))
    for query in ({3: 1.0}, {1: 1.0, 2: 0.3, 99: 1.0}, dict.fromkeys(range(100), 1.0)):
        assert both_legs(server, where(), query, 150) == both_legs(edge, where(), query, 150)


def test_an_audience_admits_a_payload_as_its_filter_does(edge):
    points = [point(n, tag=n % 4, shared=[9] * (n % 3 > 0), facets=[n % 5, 7]) for n in range(60)]
    edge.upsert(points)
    for limits in ({}, {"within": {1, 2}}, {"without": {3}}, {"refused": {2}}, {"newest": 2}):
        frozen = {name: frozenset(value) if isinstance(value, set) else value for name, value in limits.items()}
        audience = Audience("t", frozenset([1, 9]), **frozen)
        admitted = {one.id for one in points if audience.admits(one.payload)}
        assert set(edge.nearest(Where(audience, None), conformance.EAST, 99)) == admitted


def test_the_embedded_index_outlives_its_process(edge, tmp_path):
    conformance.changes(edge)
    edge.revision = 12
    edge.close()
    with closing(EdgeIndex(tmp_path / "index", "catalog", "model")) as index:
        assert (index.revision, index.count(), list(index.matching(where(tags=[5]), {7: 1.0}, 9))) == (12, 2, [2])
        index.clear()
        assert (index.revision, index.count()) == (0, 0)


def test_idf_over_a_sample_is_near_the_whole_and_hidden_points_move_none_of_it(index, monkeypatch):
    def scores(revision):
        index.revision = revision
        return [max(index.matching(where(), {term: 1.0}, 1).values()) for term in (2, 10)]

    index.upsert([point(i, sparse={term: 1.0 for term in (1, 2, 10) if i % term == 0}) for i in range(1, 2001)])
    whole = scores(1)
    monkeypatch.setattr(sampling, "SMALLEST", 300)
    sampled = scores(2)
    assert sampled != whole
    assert sampled == pytest.approx(whole, rel=0.15)
    index.upsert([point(i, sparse={10: 1.0}, tag=2) for i in range(3000, 8000)])
    assert scores(3) == sampled


def test_bm25_agrees_with_bm25s(index):
    texts = ["red cat sat", "red red dog ran far", "big cat ate red cod", "owl", "dog dog dog"]
    # With words of one length, bytes and words measure length alike.
    usual = sum(len(text) + 1 for text in texts) / len(texts)
    index.upsert([point(i, sparse=terms.passage_weights(f"{text} ", usual)) for i, text in enumerate(texts)])
    reference = bm25s.BM25(k1=terms.K1, b=terms.B, method="lucene")
    reference.index([text.split() for text in texts], show_progress=False)
    found = index.matching(replace(where(), ids=range(5)), terms.query_weights("red dog"), 5)
    expected = reference.get_scores(["red", "dog"]) * (terms.K1 + 1)
    assert [found.get(i, 0) for i in range(5)] == pytest.approx(expected, rel=1e-5)


def test_a_score_on_the_edge_of_a_step_is_steadied(index, monkeypatch):
    monkeypatch.setattr(hybrid, "STEPS", 2**24)  # Every score is now on an edge.
    conformance.hidden_points(index)
    monkeypatch.setattr(hybrid, "DRIFT", 0)
    if isinstance(index, EdgeIndex):
        index.clear()
        with pytest.raises(Unmet):
            conformance.hidden_points(index)
