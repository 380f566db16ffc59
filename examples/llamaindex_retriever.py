"""Sourcegate as a LlamaIndex retriever: python llamaindex_retriever.py URL KEY USER QUESTION

KEY is an agent's key. Make one retriever for each signed-in user, so that the model never chooses whom it reads as.
"""

import sys
from urllib.parse import quote

import httpx2
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode


class SourcegateRetriever(BaseRetriever):
    def __init__(self, url, key, user):
        super().__init__()
        self._http = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}", "Sourcegate-User": quote(user)}
        )

    def _retrieve(self, query_bundle):
        packet = self._http.post("/v1/search", json={"query": query_bundle.query_str}).raise_for_status().json()
        # One node: `context` keeps the labels, the budget, and both sides of a conflict together.
        node = TextNode(text=packet["context"], id_=packet["receipt"])
        return [NodeWithScore(node=node, score=best["score"]) for best in packet["evidence"][:1]]


if __name__ == "__main__":
    url, key, user, question = sys.argv[1:]
    for found in SourcegateRetriever(url, key, user).retrieve(question):
        print(found.text)
