"""Defences taken out one at a time, to show that the tests of the laws can fail."""

import qdrant_edge

from sourcegate.gateway.scope import Scope
from sourcegate.retrieval.index import Filters


def remove_filter(monkeypatch):
    whole = Filters.where

    def without_access(filters, where):
        corpus, filters.corpus = filters.corpus, lambda _: qdrant_edge.Filter()
        try:
            return whole(filters, where)
        finally:
            filters.corpus = corpus

    monkeypatch.setattr(Filters, "where", without_access)


def remove_recheck(monkeypatch):
    monkeypatch.setattr(Scope, "admits", lambda *_: True)


def remove_scoped_idf(monkeypatch):
    monkeypatch.setattr(qdrant_edge, "IdfParams", lambda _: None)
