"""Sourcegate as a LangChain retriever. It needs the extra `langchain`."""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from sourcegate_client.clients import Client
from sourcegate_client.retrieving import passages


class SourcegateRetriever(BaseRetriever):
    """Make one for each signed-in user, so that a model never chooses whom it reads as."""

    client: Client
    options: dict[str, Any] = {}
    """Those of `Client.search`."""

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        found = passages(self.client, query, self.options)
        return [Document(content, id=facts["citation"], metadata=facts) for content, facts in found]
