"""What the retrievers share: a search, as one text with its facts for each passage."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sourcegate_client.clients import Client

FACTS = {"title", "url", "citation", "document", "headings", "version", "valid_from", "valid_to", "page", "score"}


class Passage(NamedTuple):
    content: str
    """Labelled as untrusted, with its citation and any conflict. It is safe to put in a prompt."""
    metadata: dict[str, Any]


def passages(client: Client, query: str, options: Mapping[str, Any]) -> list[Passage]:
    packet = client.search(query, **{**options, "format": "passages"})
    about = {"receipt": packet.receipt, "match": packet.match}
    return [
        Passage(block["text"], {**evidence.model_dump(include=FACTS), **about})
        for evidence, block in zip(packet.evidence, packet.blocks or (), strict=True)
    ]
