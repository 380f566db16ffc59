"""The searches that found nothing or only a weak match, grouped by what they ask.

All of it is worked out from the log when it is asked for. Nothing is stored, so erasing a query leaves nothing behind.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache, lru_cache
from heapq import nlargest
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sourcegate.api import audit as models
from sourcegate.catalog import dates, log, tallies
from sourcegate.catalog.database import Catalog
from sourcegate.catalog.encoding import load
from sourcegate.gateway.audit.persons import person_of
from sourcegate.identity.people import People
from sourcegate.provenance.derived import viewer_of
from sourcegate.retrieval.likeness import grouped, plain

if TYPE_CHECKING:
    from sourcegate.gateway.running.models import Models
    from sourcegate.retrieval.encoder import Encoder

MOST_COMPARED = 5000
"""Embedding one takes milliseconds. Rarer wordings than these are grouped only with those that are spelt alike."""
LONGEST_COMPARED = 500


@dataclass(slots=True)
class _Wording:
    latest: deque[log.Search]
    first: log.Search
    typed: Counter[str] = field(default_factory=Counter)
    users: set[str] = field(default_factory=set)
    empty: int = 0


def unanswered(
    catalog: Catalog,
    loaded: "Models",
    tenant: str,
    request: models.ListUnanswered,
    since: int | None,
    until: int | None,
) -> models.Unanswered:
    with catalog.read() as db:
        model, head = catalog.current_model(db), log.head(db, tenant)
        erasures = tallies.kinds(db, tenant, 0, dates.FOREVER)["erase_queries", "done"]
        by_text = _wordings(_questions(log.unanswered(db, tenant, since, until)), max(1, request.examples))
        persons = person_of(People(db, tenant, dates.now()), {user for one in by_text.values() for user in one.users})
    texts = sorted(by_text, key=lambda text: (-by_text[text].typed.total(), -by_text[text].latest[-1].seq))
    firsts, compared = list(range(len(texts))), [text[:LONGEST_COMPARED] for text in texts[:MOST_COMPARED]]
    if len(compared) > 1:
        embed = _embedder(loaded.encoder(model), catalog.id, tenant, erasures)
        firsts[: len(compared)] = grouped(compared, np.array([*map(embed, compared)]), loaded.scale(model))
    groups: defaultdict[int, list[_Wording]] = defaultdict(list)
    for text, first in zip(texts, firsts, strict=True):
        groups[first].append(by_text[text])
    return models.Unanswered(
        questions=[
            _question(group, persons, request.examples, catalog.zone)
            for group in nlargest(request.limit, groups.values(), key=_rank)
        ],
        total=len(groups),
        searches=sum(one.typed.total() for one in by_text.values()),
        uncompared=len(texts) - len(compared),
        log_size=head.size if head else 0,
        at=dates.show(dates.now(), catalog.zone),
    )


@lru_cache(maxsize=1)
def _embedder(encoder: "Encoder", store: str, tenant: str, erasures: int) -> Callable[[str], NDArray[np.float32]]:
    """It remembers vectors, so that other dates are quick to ask for, and starts afresh after an erasure."""
    return lru_cache(4 * MOST_COMPARED)(encoder.query)


def _questions(searches: Iterable[log.Search]) -> Iterator[log.Search]:
    """An assembly's entry holds its queries as lines, of which some may have been answered.

    A chat's `search` repeats the question of its assembly.
    """
    for one in searches:
        if viewer_of(one.user, one.agent, one.door) is not None or (one.door == "chat" and not one.assembly):
            continue
        matches, lines = load(one.assembly).get("matches", ()) if one.assembly else (), one.query.split("\n")
        if len(matches) != len(lines):
            yield one
            continue
        for line, match in zip(lines, matches, strict=True):
            if match in log.UNANSWERED:
                yield one._replace(query=line, outcome=match)


def _wordings(searches: Iterable[log.Search], kept: int) -> dict[str, _Wording]:
    found: dict[str, _Wording] = {}
    key_of = cache(plain)
    for one in searches:
        if (wording := found.get(key := key_of(one.query))) is None:
            wording = found[key] = _Wording(deque(maxlen=kept), one)
        wording.latest.append(one)
        wording.typed[one.query] += 1
        wording.users.add(one.user)
        wording.empty += one.outcome == "not_found"
    return found


def _rank(group: Sequence[_Wording]) -> tuple[int, int]:
    return sum(one.typed.total() for one in group), max(one.latest[-1].seq for one in group)


def _question(group: Sequence[_Wording], persons: dict[str, str], examples: int, zone: tzinfo) -> models.Question:
    typed = Counter({text: times for one in group for text, times in one.typed.items()})
    latest = nlargest(max(1, examples), chain.from_iterable(one.latest for one in group))
    first = min(one.first for one in group)
    return models.Question(
        question=group[0].typed.most_common(1)[0][0],
        times=typed.total(),
        empty=sum(one.empty for one in group),
        people=len({persons[user] for one in group for user in one.users}),
        first=dates.show(first.at, zone),
        first_seq=first.seq,
        last=dates.show(latest[0].at, zone),
        distinct_wordings=len(typed),
        wordings=[models.Wording(text=text, times=times) for text, times in typed.most_common(examples)],
        entries=[
            models.Asked(seq=one.seq, at=dates.show(one.at, zone), user=one.user, outcome=one.outcome, query=one.query)
            for one in latest[:examples]
        ],
    )
