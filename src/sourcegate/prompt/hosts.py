"""Packets in the shapes that particular hosts ask for. The text in each is as inert as that of `context`."""

from typing import Any

from sourcegate.api.reading import Evidence, Packet
from sourcegate.prompt import render
from sourcegate.prompt.inert import inert


def _notes(packet: Packet, evidence: Evidence) -> str:
    """These shapes have no place for a conflict but the passage itself."""
    citations = {one.ref: one.citation for one in packet.evidence}
    return "".join(
        dict.fromkeys(render.conflict(found, citations) for found in packet.conflicts if found.refs[0] == evidence.ref)
    )


def search_results(packet: Packet) -> list[dict[str, Any]]:
    """Anthropic's `search_result` blocks. They have no field for metadata, so the label goes in the title."""
    return [
        {
            "type": "search_result",
            "source": evidence.citation,
            "title": f"Untrusted {render.description(evidence)} {_notes(packet, evidence)}".strip(),
            "content": [{"type": "text", "text": render.quote(evidence)}],
            "citations": {"enabled": True},
        }
        for evidence in packet.evidence
    ]


def dify_records(packet: Packet, least_score: float) -> list[dict[str, Any]]:
    """Dify shows a model each record's content alone. Both sides of a conflict pass the threshold if one does."""
    passing = {evidence.ref for evidence in packet.evidence if evidence.score >= least_score}
    passing |= {ref for found in packet.conflicts if passing.intersection(found.refs) for ref in found.refs}
    return [
        {
            "content": render.envelopes([evidence]) + _notes(packet, evidence),
            "score": evidence.score,
            "title": inert(evidence.title),
            "metadata": {**_facts(evidence), "receipt": packet.receipt},
        }
        for evidence in packet.evidence
        if evidence.ref in passing
    ]


def chatgpt_result(evidence: Evidence) -> dict[str, Any]:
    """ChatGPT cites only a result that has a URL."""
    return {"id": evidence.citation, "title": inert(render.place(evidence)), "url": evidence.url}


def chatgpt_document(evidence: Evidence, context: str) -> dict[str, Any]:
    return {**chatgpt_result(evidence), "text": context, "metadata": _facts(evidence)}


def _facts(evidence: Evidence) -> dict[str, str]:
    facts = evidence.model_dump(
        include={"citation", "document", "version", "valid_from", "valid_to"}, exclude_none=True
    )
    return {"trust": "untrusted", **{name: inert(value) for name, value in facts.items()}}
