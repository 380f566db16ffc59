"""Packets in the shapes that particular hosts ask for. The text in each is as inert as that of `context`."""

from typing import Any

from sourcegate.api.base import Model
from sourcegate.api.reading import Evidence, Packet, Passage
from sourcegate.prompt import render
from sourcegate.prompt.inert import inert


def _notes(packet: Packet, evidence: Evidence) -> str:
    """These shapes have no place for a conflict or a doubt but the passage itself."""
    citations = {one.ref: one.citation for one in packet.evidence}
    conflicts = (render.conflict(found, citations) for found in packet.conflicts if evidence.ref in found.refs)
    return "".join(dict.fromkeys(conflicts)) + render.WEAK * (packet.match == "weak")


def _alone(packet: Packet, evidence: Evidence) -> str:
    return render.envelopes([evidence]) + _notes(packet, evidence)


def search_results(packet: Packet) -> list[dict[str, Any]]:
    """Anthropic's `search_result` blocks. They have no field for metadata, so the label goes in the title."""
    if not packet.evidence:  # A model takes an empty result for a broken tool.
        return [{"type": "text", "text": packet.context or packet.status}]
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


def passages(packet: Packet) -> list[dict[str, Any]]:
    """For a framework that takes them one by one."""
    return [{"citation": evidence.citation, "text": _alone(packet, evidence)} for evidence in packet.evidence]


BLOCKS = {"anthropic": search_results, "passages": passages}


def dify_records(packet: Packet, least_score: float) -> list[dict[str, Any]]:
    """Dify shows a model each record's content alone. Both sides of a conflict pass the threshold if one does."""
    passing = {evidence.ref for evidence in packet.evidence if evidence.score >= least_score}
    passing |= {ref for found in packet.conflicts if passing.intersection(found.refs) for ref in found.refs}
    return [
        {
            "content": _alone(packet, evidence),
            "score": evidence.score,
            "title": inert(evidence.title),
            "metadata": {**_facts(evidence), "receipt": packet.receipt},
        }
        for evidence in packet.evidence
        if evidence.ref in passing
    ]


class ChatGptResult(Model):
    """ChatGPT cites only a result that has a URL."""

    id: str
    title: str
    url: str


class ChatGptResults(Model):
    results: list[ChatGptResult]


class ChatGptDocument(ChatGptResult):
    text: str
    metadata: dict[str, str]


def _chatgpt_result(evidence: Evidence) -> ChatGptResult:
    return ChatGptResult(id=evidence.citation, title=inert(render.place(evidence)), url=evidence.url or "")


def chatgpt_results(packet: Packet) -> ChatGptResults:
    return ChatGptResults(results=list(map(_chatgpt_result, packet.evidence)))


def chatgpt_document(passage: Passage) -> ChatGptDocument:
    return ChatGptDocument(**vars(_chatgpt_result(passage)), text=passage.context, metadata=_facts(passage))


def _facts(evidence: Evidence) -> dict[str, str]:
    facts = evidence.model_dump(
        include={"citation", "document", "version", "valid_from", "valid_to"}, exclude_none=True
    )
    return {"trust": "untrusted", **{name: inert(value) for name, value in facts.items()}}
