"""Whether two chunks disagree, and in which sentences."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import Literal, NamedTuple

from sourcegate.indexing.sentences import Span
from sourcegate.indexing.statements.quantity import Quantity
from sourcegate.indexing.statements.scope import confined_apart, family, named_apart, parties, scope
from sourcegate.indexing.statements.statement import Statement, bare
from sourcegate.indexing.statements.stored import SMALLEST_EDITION, Side, restored
from sourcegate.indexing.statements.wording import FORCES, MAY, MUST_NOT, NEED_NOT, OVER, PAUSE, UNDER, dice, words

Kind = Literal["quantity", "obligation", "edition"]

MOST = 3
"""Disagreements reported for one pair of chunks."""
ALIKE = 0.9
ALIKE_IN_EDITIONS = 0.7
SAME_PASSAGE = 0.85

_AMOUNT = re.compile("#")
_FORCE = re.compile(f"[{''.join(FORCES)}]")
_NOUN = re.compile(r"(?<=[\da-z]) [a-z]{2,}s\b|(?<=\b1) [a-z]{3,}")
_CONDITIONS = set(words("not unless without except only if before after 未 除 非 无 经 仅 前 后"))
_COMPATIBLE = ({MAY, NEED_NOT}, {MUST_NOT, NEED_NOT})


class Disagreement(NamedTuple):
    first: int
    second: int
    first_span: Span
    second_span: Span
    kind: Kind
    reason: str


class Passage:
    """A side, unpacked once however many others it meets."""

    def __init__(self, index: int, side: Side) -> None:
        self.index, self.side = index, side
        self.statements = restored(side.statements)
        self.words = [bare(each.words) for each in self.statements]
        self.bags = list(map(set, self.words))
        self.bag = set().union(*self.bags)


def compared(first: Passage, second: Passage) -> list[Disagreement]:
    related = family(first.side.title) == family(second.side.title)
    overlap = dice(first.bag, second.bag)
    found: dict[tuple[Span, Span], tuple[Kind, str]] = {}
    pairs = list(_counterparts(first, second))
    for likeness, at, to in pairs:
        ours, theirs = first.statements[at], second.statements[to]
        if likeness < (ALIKE_IN_EDITIONS if related else ALIKE):
            continue
        clash = _amounts(first.side.text, ours, second.side.text, theirs, likeness) or _forces(ours, theirs, likeness)
        if clash and _same_subject(ours, theirs, related) and _same_scope(first.side, second.side, first.words[at]):
            found.setdefault((ours[:2], theirs[:2]), clash)
    is_edition = related and overlap >= SAME_PASSAGE and min(len(first.bag), len(second.bag)) >= SMALLEST_EDITION
    if not found and is_edition and (spans := _rewritten(first, second, pairs)):
        found[spans] = "edition", "two editions of one passage differ"
    return [Disagreement(first.index, second.index, *spans, *clash) for spans, clash in found.items()][:MOST]


def _counterparts(first: Passage, second: Passage) -> Iterator[tuple[float, int, int]]:
    """Statements paired off, the likest first, so that one which the other chunk repeats is never held against it."""
    ranked = sorted(
        (
            -likeness,
            [each[2:] for each in first.statements[at].amounts] != [each[2:] for each in second.statements[to].amounts],
            first.statements[at].words != second.statements[to].words,
            at,
            to,
        )
        for at, ours in enumerate(first.bags)
        for to, theirs in enumerate(second.bags)
        if (likeness := dice(ours, theirs)) >= 0.5
    )
    left, right = set(), set()
    for likeness, _, _, at, to in ranked:
        if at not in left and to not in right:
            left.add(at)
            right.add(to)
            yield -likeness, at, to


def _same_scope(first: Side, second: Side, said: str) -> bool:
    ours, theirs = scope(first), scope(second)
    return not (
        confined_apart(ours.markers, theirs.markers)
        or named_apart(ours.title, theirs.title, said)
        or named_apart(ours.heading, theirs.heading, said)
    )


def _same_subject(first: Statement, second: Statement, related: bool) -> bool:
    if first.context and second.context:
        ours, theirs = set(first.context), set(second.context)
        if dice(ours, theirs) < (ALIKE_IN_EDITIONS if related else ALIKE) or _swapped(first.context, second.context):
            return False
    one, other = bare(first.words), bare(second.words)
    changed = set(one) ^ set(other)
    if not changed:
        return len(set(one)) > 1 or related
    if _swapped(one, other) or (changed & set(first.names) and changed & set(second.names)):
        return False
    if related:
        # In a short statement, any word may be the one that says whom it is about.
        return min(len(one), len(other)) >= 10
    opening = len(commonprefix([one, other]))
    is_insertion = set(one) <= set(other) or set(other) <= set(one)
    return is_insertion and opening >= 3 and changed.isdisjoint(_CONDITIONS.union(first.names, second.names))


def _swapped(first: str, second: str) -> bool:
    """Whether each names a party that the other doesn't, or opens with a word that the other lacks."""
    if first == second:
        return False
    ours, theirs = parties(first), parties(second)
    reach = 4 if first < "\ua000" else 2
    opens_apart = set(first[:reach]) - set(second) and set(second[:reach]) - set(first)
    return bool(opens_apart or (ours - theirs and theirs - ours))


class _Slot(NamedTuple):
    amount: Quantity
    bound: str
    before: str
    after: str


def _slots(statement: Statement) -> Iterator[_Slot]:
    for mark, amount in zip(_AMOUNT.finditer(statement.words), statement.amounts, strict=True):
        before, after = statement.words[: mark.start()], statement.words[mark.end() :]
        near = after[:1] + before.rpartition("#")[2].rpartition(PAUSE)[2][::-1]
        bound = next((each for each in near if each in (OVER, UNDER)), "")
        yield _Slot(Quantity(*amount), bound, bare(before)[::-1][:8], bare(after)[:8])


def _fit(first: _Slot, second: _Slot) -> int:
    """How many words in a row agree on either side of two amounts, or -1 if they measure different things."""
    if first.amount.unit != second.amount.unit or {first.bound, second.bound} == {OVER, UNDER}:
        return -1
    return len(commonprefix([first.before, second.before])) + len(commonprefix([first.after, second.after]))


def _amounts(text: str, first: Statement, other: str, second: Statement, likeness: float) -> tuple[Kind, str] | None:
    if not first.amounts or not second.amounts:
        return None
    if first.words == second.words and [each[2:] for each in first.amounts] == [each[2:] for each in second.amounts]:
        return None
    ours, theirs = list(_slots(first)), list(_slots(second))
    reordered = first.words != second.words
    ranked = sorted(
        (-fit, reordered and one.amount.differs(two.amount), abs(at - to), at, to)
        for at, one in enumerate(ours)
        for to, two in enumerate(theirs)
        if (fit := _fit(one, two)) >= (0 if likeness == 1 else 3)
    )
    left, right = set(), set()
    for *_, at, to in ranked:
        if at not in left and to not in right:
            left.add(at)
            right.add(to)
            if ours[at].amount.differs(theirs[to].amount):
                return "quantity", f"{_quoted(text, ours[at].amount)} against {_quoted(other, theirs[to].amount)}"
    return None


def _quoted(text: str, amount: Quantity) -> str:
    noun = None if amount.unit else _NOUN.match(text, amount.end)
    return text[amount.start : noun.end() if noun else amount.end]


def _forces(first: Statement, second: Statement, likeness: float) -> tuple[Kind, str] | None:
    ours, theirs = _FORCE.findall(first.words), _FORCE.findall(second.words)
    if len(ours) != len(theirs) or sorted(ours) == sorted(theirs):
        return None
    if likeness < 1 and not _CONDITIONS.isdisjoint(set(first.words) ^ set(second.words)):
        return None
    for one, two in zip(_FORCE.finditer(first.words), _FORCE.finditer(second.words), strict=True):
        forces = {one[0], two[0]}
        # "Must return it within 5 days" and "may return it within 5 days" set the same limit.
        is_limit = MUST_NOT not in forces and UNDER in first.words + second.words
        if len(forces) == 1 or forces in _COMPATIBLE or is_limit:
            continue
        if (likeness == 1 and len(ours) == 1) or _clause(one) == _clause(two):
            return "obligation", f"{FORCES[one[0]]} against {FORCES[two[0]]}"
    return None


def _clause(force: re.Match[str]) -> set[str]:
    before, after = force.string[: force.start()], force.string[force.end() :]
    return set(bare(before.rpartition(PAUSE)[2] + after.partition(PAUSE)[0]))


def _rewritten(first: Passage, second: Passage, pairs: list[tuple[float, int, int]]) -> tuple[Span, Span] | None:
    """The most changed sentence, if its words differ by more than spelling or a slip would explain."""
    if _swapped(first.words[0], second.words[0]) or not _same_scope(first.side, second.side, ""):
        return None
    for _, at, to in reversed(pairs):
        ours, theirs = first.statements[at], second.statements[to]
        changed = (first.bags[at] - second.bag) | (second.bags[to] - first.bag)
        enough = 3 if first.words[at] < "\ua000" else 2
        if (len(changed) >= enough or changed & _CONDITIONS) and _same_subject(ours, theirs, True):
            return ours[:2], theirs[:2]
    return None
