"""What the gateway itself says in a chat, in the question's language: the sources, and what they don't support."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sourcegate.api.assembly import Assembly
from sourcegate.api.chat import Source
from sourcegate.api.reading import Checked, Evidence, Packet
from sourcegate.generation.links import INVENTED, LINK, Linker, address
from sourcegate.prompt import render
from sourcegate.prompt.inert import visible
from sourcegate.search.assertions import unsupported
from sourcegate.text.scripts import is_unspaced

RULE = "\n\n---\n\n"
MOST_UNCITED = 5
LONGEST_FAULT = 60


class Unsent(NamedTuple):
    """What the caller's own search finds above the model's ceiling, and that search's packet."""

    passages: Sequence[Evidence] = ()
    packets: Sequence[Packet] = ()


class Phrases(NamedTuple):
    greeting: str
    nothing: str
    sources: str
    uncited: str
    matched: str
    weak: str
    unsent: str
    version: str
    page: str
    lacks: str
    lapsed: str
    invented: str
    nowhere: str
    disagree: str
    holds: str


ENGLISH = Phrases(
    greeting="Ask me about your organisation's documents, and I will answer with sources.",
    nothing="I found nothing on this in the documents that you may read and that may be sent to the language model.",
    sources="**Sources**",
    uncited="**⚠ The answer cites nothing.** The model was given these passages:",
    matched="**Sources.** The model named none, and these are the passages whose words it used:",
    unsent="⚠ You may read these too, but they are too sensitive for the language model: {}",
    weak="⚠ The passages that were found may well not answer this question.",
    version="version {}",
    page="page {}",
    lacks="⚠ Not supported: this passage lacks {}.",
    lapsed="⚠ Not supported: this passage is no longer in force, or no longer open to you.",
    invented=f"⚠ Not supported: {INVENTED} cites nothing that the model was given.",
    nowhere="⚠ Not supported: no passage has {}.",
    disagree="⚠ {} and {} seem to disagree.",
    holds="{} prevails.",
)
CHINESE = Phrases(
    greeting="请就单位的文档提问，我会回答并注明来源。",
    nothing="在您有权阅读、且允许发送给大语言模型的文档中，没有找到相关内容。",
    sources="**来源**",
    uncited="**⚠ 该回答没有引用任何来源。** 模型收到的是以下段落：",
    matched="**来源：** 模型没有注明来源，以下是与其措辞相符的段落：",
    unsent="⚠ 以下段落您有权阅读，但因敏感级别较高，未发送给大语言模型：{}",
    weak="⚠ 检索到的段落很可能无法回答这个问题。",
    version="版本 {}",
    page="第 {} 页",
    lacks="⚠ 缺少依据：该段落中没有 {}。",
    lapsed="⚠ 缺少依据：该段落已失效，或您已无权阅读。",
    invented=f"⚠ 缺少依据：{INVENTED} 引用的并非模型收到的段落。",
    nowhere="⚠ 缺少依据：所有段落中都没有 {}。",
    disagree="⚠ {} 与 {} 似乎相互矛盾。",
    holds="以 {} 为准。",
)


def phrases_for(question: str) -> Phrases:
    return CHINESE if is_unspaced(question) else ENGLISH


def without_sources(answer: str) -> str:
    """An earlier answer, as a client sends it back. The model would imitate its links."""
    for phrases in (ENGLISH, CHINESE):
        for opening in (phrases.sources, phrases.uncited, phrases.matched):
            answer = answer.partition(RULE + opening)[0]
    return LINK.sub("", answer)


def footer(
    linker: Linker, given: Assembly, checked: Sequence[Checked], unsent: Unsent, phrases: Phrases
) -> tuple[str, list[Source]]:
    cited, verdicts = set(linker.numbers), {one.citation: one for one in checked}
    opening = (
        phrases.matched if linker.attributed else phrases.uncited if given.evidence and not cited else phrases.sources
    )
    for one in () if cited else sorted(given.evidence, key=lambda one: -one.score)[:MOST_UNCITED]:
        linker.link(one)
    notes = [phrases.unsent.format(" ".join(map(linker.link, unsent.passages)))] if unsent.passages else []
    notes += dict.fromkeys(_disagreements(linker, [given, *unsent.packets], phrases))
    lines, sources, named = [], [], set[str]()
    for citation, number in linker.numbers.items():
        evidence, verdict = linker.listed[citation], verdicts.get(citation) if citation in cited else None
        missing = [*(verdict.missing_quotes or ()), *(verdict.missing_numbers or ())] if verdict else []
        fault = phrases.lacks.format(_quoted(missing)) if missing else phrases.lapsed
        lines.append(f"{number}. {_described(evidence, phrases)}{f' {fault}' if verdict and not verdict.ok else ''}")
        named.update(missing)
        facts = evidence.model_dump(include={"citation", "document", "title", "url"})
        sources.append(Source(number=number, supported=verdict.ok if verdict else None, missing=missing, **facts))
    notes += [phrases.weak] * ("weak" in given.matches) + [phrases.invented] * linker.invented
    if nowhere := [one for own in unsupported(linker.words, given.evidence) for one in own if one not in named]:
        notes.append(phrases.nowhere.format(_quoted(nowhere)))
    # Its length or a stop word may have ended the model within a block of code, which would swallow the links.
    closing = "\n```" * (len(re.findall(r"^ *```", linker.answer, re.MULTILINE)) % 2)
    return (closing + RULE + "\n\n".join([opening, "\n".join(lines), *notes])) * bool(lines), sources


def _disagreements(linker: Linker, replies: Sequence[Assembly | Packet], phrases: Phrases) -> Iterator[str]:
    """Where one side is listed, so is the other, whatever the model made of them."""
    for reply in replies:
        by_ref = {one.ref: one for one in reply.evidence}
        for conflict in reply.conflicts:
            if any(_overlap(by_ref[ref], one) for ref in conflict.refs for one in linker.listed.values()):
                winner = f" {phrases.holds.format(linker.link(by_ref[conflict.winner]))}" if conflict.winner else ""
                yield phrases.disagree.format(*(linker.link(by_ref[ref]) for ref in conflict.refs)) + winner


def _overlap(first: Evidence, second: Evidence) -> bool:
    """Two searches may grow one chunk into different passages."""
    return first.document == second.document and first.start < second.end and second.start < first.end


def _described(evidence: Evidence, phrases: Phrases) -> str:
    facts = [
        f"[{_as_text(render.place(evidence))}]({address(evidence)})",
        evidence.version and phrases.version.format(_as_text(evidence.version)),
        evidence.pages and phrases.page.format(evidence.pages),
    ]
    return " · ".join(filter(None, facts))


def _quoted(faults: Sequence[str]) -> str:
    return ", ".join(f"“{_as_text(one[:LONGEST_FAULT])}”" for one in list(dict.fromkeys(faults))[:10])


def _as_text(words: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|$]", r"\\\g<0>", " ".join(visible(words).split()))
