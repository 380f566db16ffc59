"""Sourcegate as a LangChain retriever: python langchain_retriever.py URL KEY USER QUESTION

KEY is an agent's key. Make one retriever for each signed-in user, so that the model never chooses whom it reads as.
"""

import sys
from urllib.parse import quote

import httpx2
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import SecretStr


class SourcegateRetriever(BaseRetriever):
    url: str
    key: SecretStr
    user: str

    def _get_relevant_documents(self, query, *, run_manager):
        headers = {"Authorization": f"Bearer {self.key.get_secret_value()}", "Sourcegate-User": quote(self.user)}
        packet = httpx2.post(f"{self.url}/v1/search", json={"query": query}, headers=headers).raise_for_status().json()
        # One document: `context` keeps the labels, the budget, and both sides of a conflict together.
        metadata = {"receipt": packet["receipt"], "citations": [found["citation"] for found in packet["evidence"]]}
        return [Document(packet["context"], metadata=metadata)] if packet["evidence"] else []


if __name__ == "__main__":
    url, key, user, question = sys.argv[1:]
    for document in SourcegateRetriever(url=url, key=key, user=user).invoke(question):
        print(document.page_content)
