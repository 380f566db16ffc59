"""Which chunks are worth comparing, and how: among a search's results, or in a whole store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, islice, product

import numpy as np

from sourcegate.conflicts.compare import Disagreement, as_editions, in_the_same_words
from sourcegate.conflicts.likelihood import Setting, promise
from sourcegate.conflicts.neighbours import BLOCK, nearest
from sourcegate.conflicts.passage import Glance, Passage, Side, Surroundings, passage_of
from sourcegate.conflicts.rewording import in_other_words
from sourcegate.conflicts.subject import are_apart, each_has_own, scope_of

LIKELY, VERY_LIKELY = 0.35, 0.8
"""What a conflict in other words must reach: among the answers to a question, and where there is no question."""
MOST_ANSWERS, ANSWERING = 3, 0.25
"""So many of the best results, this near the best score, are taken to answer the question."""
WINDOW, MOST_AHEAD, MOST_RIVALS = 12, 2, 2
"""An answer's rival is among so many results, with so many other documents before it. So many pairs are weighed."""
CLOSE, AS_CLOSE, NEAR_COPY = 0.4, 0.15, 0.8
"""In closeness: the least for two chunks on one matter, how far short of an answer's nearest result its rival may
fall, and where that bar stops rising, since a near copy is no rival."""
MOST = 3
"""Disagreements reported for one pair of chunks."""
NEIGHBOURS = 4
_CROWD = 50
"""The comparisons that one wording may cost for each side that has it. Beyond that, only neighbours are compared."""

Pair = tuple[int, int]
Rivals = dict[Pair, tuple[Setting, float]]
"""Each with the likelihood to reach."""
Place = tuple[list[str], str, str, str]


def among_results(
    sides: Sequence[Side], scores: Sequence[float], leading: int, around: Surroundings
) -> list[Disagreement]:
    """They come best first, and one side of each disagreement is among the first `leading`."""
    passages = list(map(passage_of, sides))
    families = defaultdict(list)
    for at, passage in enumerate(passages):
        families[passage.family].append(at)
    alike = {*_by_wording(passages, lambda at: _place(passages[at]))}
    alike.update(pair for own in families.values() for pair in combinations(own, 2))
    answers = [at for at in range(min(leading, MOST_ANSWERS)) if scores[at] >= scores[0] - ANSWERING]
    found = sorted(_rivals(passages[:WINDOW], scores, answers, around), key=lambda one: -promise(one[1]))
    rivals = {pair: (setting, LIKELY) for pair, setting in found[:MOST_RIVALS]}
    pairs = sorted({pair for pair in alike if pair[0] < leading} | rivals.keys())
    return list(_compared(passages.__getitem__, around, pairs, rivals))


def _rivals(
    passages: Sequence[Passage], scores: Sequence[float], answers: list[int], around: Surroundings
) -> Iterator[tuple[Pair, Setting]]:
    """The results that may say of an answer's matter what it does, in other words."""
    documents = [passage.side.document for passage in passages]
    pairs = [
        (at, to, ahead)
        for at in answers
        for to in range(at + 1, len(passages))
        if documents[at] != documents[to] and _share_a_unit(passages[at], passages[to])
        if (ahead := len(set(documents[:to]) - {documents[at], documents[to]})) <= MOST_AHEAD
    ]
    if not pairs:
        return
    vectors = around.vectors(range(len(passages)))

    @cache
    def closeness(at: int) -> list[float]:
        cosines = zip((vectors * vectors[at]).sum(1).tolist(), documents, strict=True)
        return [around.score(cosine) if document != documents[at] else 0 for cosine, document in cosines]

    for at, to, ahead in pairs:
        if (own := closeness(at)[to]) >= max(CLOSE, min(max(closeness(at)), NEAR_COPY) - AS_CLOSE):
            behind = sum(max(0, min(max(closeness(side)), NEAR_COPY) - own) for side in (at, to))
            yield (at, to), Setting(own, behind, ahead, scores[0] - scores[at], scores[to])


def in_store(
    sides: Sequence[Side],
    around: Surroundings,
    also: Iterable[Pair] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Disagreement]:
    """`also` are pairs that a search has brought together before. `sides` may read each when it is asked for."""
    glances = [Glance.at(side) for side in sides]
    # All that is worked out of a passage takes ten times the memory of its text, so only the latest are kept.
    passage = lru_cache(maxsize=BLOCK)(lambda at: Passage(sides[at]))
    pairs, rivals = _nearest(glances, around, also)
    # In the order in which they are found, which keeps together those that share a passage.
    pairs |= dict.fromkeys(_by_wording(glances, cache(lambda at: _place(passage(at)))))

    def counted() -> Iterator[Pair]:
        for done, pair in enumerate(pairs):
            progress(done, len(pairs))
            yield pair

    return sorted(_compared(passage, around, counted(), rivals))


def _nearest(glances: Sequence[Glance], around: Surroundings, also: Iterable[Pair]) -> tuple[dict[Pair, None], Rivals]:
    vectors = around.vectors(range(len(glances)))
    documents = np.unique([glance.document for glance in glances], return_inverse=True)[1]
    pairs: dict[Pair, None] = {}
    least = {}
    for at, to, are_mutual in nearest(vectors, documents, NEIGHBOURS) if glances else ():
        if _may_clash(glances[at], glances[to]):
            pairs[pair := (min(at, to), max(at, to))] = None
            if are_mutual:
                least[pair] = VERY_LIKELY
    least |= dict.fromkeys(also, LIKELY)
    closeness = {(at, to): around.score(float(vectors[at] @ vectors[to])) for at, to in least}
    rivals = {pair: (Setting(own), least[pair]) for pair, own in closeness.items() if own >= CLOSE}
    return pairs | dict.fromkeys(least), rivals


def _share_a_unit(first: Passage | Glance, second: Passage | Glance) -> bool:
    return not set(first.summary.units).isdisjoint(second.summary.units)


def _may_clash(first: Glance, second: Glance) -> bool:
    shares_wording = not set(first.summary.wordings).isdisjoint(second.summary.wordings)
    return shares_wording or first.family == second.family or _share_a_unit(first, second)


def _compared(
    passage: Callable[[int], Passage], around: Surroundings, pairs: Iterable[Pair], rivals: Rivals
) -> Iterator[Disagreement]:
    """All are compared by their words. Rivals are compared by meaning too."""
    scope = cache(lambda at: scope_of(passage(at).side.text) or scope_of(around.opening(at)))
    for at, to in pairs:
        first, second = passage(at), passage(to)
        if first.side.document == second.side.document or first.side.text == second.side.text:
            continue
        found = list(islice(in_the_same_words(first, second), MOST))
        if not found and first.family == second.family:
            found += as_editions(first, second)
        if not found and (at, to) in rivals:
            setting, least = rivals[at, to]
            found += (in_other_words(first, second, setting, around, least) or ())[:1]
        if not found or are_apart(first.subject, second.subject, first.whole, second.whole):
            continue
        if not each_has_own(
            set(scope(at)) - set(scope(to)), set(scope(to)) - set(scope(at)), first.whole, second.whole
        ):
            spans = {(one.ours[:2], one.theirs[:2]): one for one in reversed(found)}
            yield from (Disagreement(at, to, *pair, one.kind, one.reason) for pair, one in sorted(spans.items()))


def _by_wording(passages: Sequence[Passage | Glance], place: Callable[[int], Place]) -> Iterator[Pair]:
    """Those with statements in the same words that claim different things."""
    by_wording: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, passage in enumerate(passages):
        for wording, claim in zip(passage.summary.wordings, passage.summary.claims, strict=True):
            by_wording[wording][claim].append(at)
    for claims in by_wording.values():
        for ours, theirs in _opponents(place, claims) if len(claims) > 1 else ():
            yield from ((min(pair), max(pair)) for pair in product(ours, theirs))


def _opponents(place: Callable[[int], Place], claims: dict[int, list[int]]) -> Iterator[tuple[list[int], list[int]]]:
    count = sum(map(len, claims.values()))
    if count**2 - sum(len(own) ** 2 for own in claims.values()) <= 2 * _CROWD * count:
        yield from combinations(claims.values(), 2)
        return
    # A form filled in for thousands of products or customers. Those about the same one sort together.
    ordered = sorted((place(at), claim, at) for claim, own in claims.items() for at in own)
    for after, (_, claim, at) in enumerate(ordered, 1):
        yield [at], [to for _, other, to in ordered[after : after + NEIGHBOURS] if other != claim]


def _place(passage: Passage) -> Place:
    return sorted(passage.subject.title.codes), passage.family, passage.side.headings, passage.side.text
