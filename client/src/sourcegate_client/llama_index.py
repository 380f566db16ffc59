"""Sourcegate as a LlamaIndex retriever. It needs the extra `llama-index`."""

import asyncio
from collections.abc import Mapping
from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from sourcegate_client.clients import Client
from sourcegate_client.retrieving import passages


class SourcegateRetriever(BaseRetriever):
    """Make one for each signed-in user, so that a model never chooses whom it reads as."""

    def __init__(self, client: Client, options: Mapping[str, Any] | None = None) -> None:
        """`options` are those of `Client.search`."""
        super().__init__()
        self._client, self._options = client, options or {}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        # LlamaIndex would put the metadata in the prompt, and a title there has not been made inert.
        return [
            NodeWithScore(
                node=TextNode(text=content, id_=facts["citation"], metadata=facts, excluded_llm_metadata_keys=[*facts]),
                score=facts["score"],
            )
            for content, facts in passages(self._client, query_bundle.query_str, self._options)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
