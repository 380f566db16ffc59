"""One version's text, cut into the rows that the catalog stores."""

import base64
import hashlib
import posixpath
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sourcegate.acl.rules import canonical
from sourcegate.api.errors import Invalid
from sourcegate.catalog.encoding import dump, dump_rules, sha256
from sourcegate.catalog.lifecycle.timeline import key_of
from sourcegate.catalog.rows import ChunkAccess, NewChunk, Version, as_shown
from sourcegate.indexing.rules.declare import check_denials
from sourcegate.indexing.steps.plan import Plan, Step
from sourcegate.text.chunking import with_context
from sourcegate.text.content import Content
from sourcegate.text.cutting import Cut, cut
from sourcegate.text.formats import extractor
from sourcegate.text.formats.scans import Scans
from sourcegate.text.frontmatter import body_start

CITATION_LENGTH = 12
WIDEST_SPACING = 200


@dataclass(frozen=True)
class Parsed:
    version: Version
    text: str
    chunks: list[NewChunk]
    inputs: dict[str, str]
    """What to embed, by vector key."""
    unread: Sequence[int]
    left_out: Sequence[str] = ()


def body_sha256(text: str) -> str:
    return sha256(text[body_start(text) :])


def wording_sha256(text: str) -> str:
    return sha256("".join(text[body_start(text) :].split()))


def _cut(content: Content, groups: Container[str], in_slides: bool = False) -> tuple[Cut, str]:
    """With its marks, as a version stores them."""
    found = cut(content, in_slides)
    for _, own in found.marked:
        check_denials(own, groups)
    return found, dump(found.marked)


def marks_of(text: str, groups: Container[str]) -> tuple[str, list[ChunkAccess]]:
    """As much of `parse` as it takes to know what a text restricts."""
    found, marks = _cut(Content(text), groups)
    return marks, [
        ChunkAccess(0, 0, None, dump_rules(one.marks), "[]", dump(one.headings), None, text[one.start : one.end])
        for one in (found.chunks if found.marked else ())
    ]


def parse(tenant: str, version: Version, content: Content, groups: Container[str], file: str = "") -> Parsed:
    """Its chunks have no statements yet: `analysed` adds those."""
    # It compiles many patterns, which a run that changes no text need not wait for.
    from sourcegate.text.instructions import is_instruction_like

    text = content.text
    found, marks = _cut(content, groups, file.lower().endswith((".pptx", ".pptm")))
    caption = version.title or found.title or posixpath.basename(version.document)
    recognised = set(content.recognised)
    rows: list[NewChunk] = []
    inputs, name = {}, (version.document, *key_of(version))
    repeats: Counter[object] = Counter()
    for piece in found.chunks:
        quote, header = text[piece.start : piece.end], piece.header and text[slice(*piece.header)]
        # The file's name stays out, so that a move embeds nothing.
        edits = dump(piece.edits)
        seen = as_shown(header, piece.header and piece.header[0], quote, piece.start, edits)
        embedded = with_context(version.title, piece.headings, *seen)
        key = sha256(f"{tenant}\0{embedded}")[:32]
        inputs[key] = embedded
        passage = dump([name, piece.headings, quote])
        repeat = passage, canonical(piece.marks)  # Counted apart, a hidden repeat doesn't renumber a visible one.
        repeats[repeat] += 1
        digest = hashlib.sha256(f"{passage}{repeats[repeat]}".encode()).digest()
        rows.append(
            NewChunk(
                citation=base64.b32encode(digest).decode().lower()[:CITATION_LENGTH],
                start=piece.start,
                end=piece.end,
                position=len(rows),
                spacing=_spacing(text[rows[-1].end : piece.start]) if rows else None,
                page=piece.page,
                headings=dump(piece.headings),
                marks=dump_rules(piece.marks),
                vector=key,
                instruction_like=is_instruction_like(f"{caption}\n\n{embedded}"),
                statements=b"",
                header_start=piece.header and piece.header[0],
                header=header,
                text=quote,
                markup=edits,
                ocr=(piece.page or 1) in recognised,
            )
        )
    if not rows:
        raise Invalid("it holds no text. Fill it in, or remove it")
    read = version._replace(body_sha256=body_sha256(text), caption=caption, marks=marks, extractor=extractor(content))
    return Parsed(read, text, rows, inputs, content.unread, content.left_out)


def analysed(text: Parsed) -> Parsed:
    """With each chunk's statements. They take longer than the rest of parsing, and only what is stored needs them."""
    from sourcegate.conflicts import analyse  # It is slow to load.

    return replace(text, chunks=[one._replace(statements=analyse(one.text, one.header)) for one in text.chunks])


def _spacing(between: str) -> str | None:
    return between if len(between) <= WIDEST_SPACING and not between.strip() else None


def parsed(
    tenant: str, plan: Plan, steps: Iterable[Step], scans: Scans | None = None
) -> Iterator[tuple[Step, Parsed | Invalid]]:
    """Each cut into chunks, or with the reason that it can't be."""
    for step in steps:
        try:
            yield step, parse(tenant, step.version, step.item.content(scans), plan.groups, step.item.file)
        except Invalid as error:
            yield step, type(error)(str(error))  # Without its traceback, which holds the file's bytes.
