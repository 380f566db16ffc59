"""Which rules cover a chunk (law 11).

Beside its own, a chunk inherits those of every later version. It keeps them when that version is removed, drafted or
re-dated, and loses one only when a newer version holds its text without it, or by a grant.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from sourcegate.acl.rules import Rule, Rules, condition
from sourcegate.catalog.encoding import dump_rules, load, load_rules
from sourcegate.catalog.lifecycle.restrictions import (
    ByCondition,
    Restrictions,
    conditions,
    conditions_of,
    keep_sooner,
    lines_of,
)
from sourcegate.catalog.lifecycle.timeline import key_of, order
from sourcegate.catalog.rows import ChunkAccess, Version

CLOSED = Rule("the failure of its file or record to index", allow=())
WITHHELD = Rule("the withholding of the passage by an administrator", allow=())

Chunks = Mapping[int, Sequence[ChunkAccess]]
"""By version, in the order of their text."""


class Pending(NamedTuple):
    """A version that is not published, and whose restrictions hold for some that are."""

    version: Version
    chunks: Sequence[ChunkAccess]
    covers: Collection[int]


def covering(version: Version, closure: Rules, chunk: ChunkAccess | None = None) -> Rules:
    """All the rules over a chunk, or over the version as a whole. `closure` is from `closures`."""
    own = (version.rules, version.path_rules, *((chunk.marks, chunk.inherited) if chunk else ()))
    closure += (WITHHELD,) if chunk and chunk.withheld else ()
    return tuple(dict.fromkeys((*closure, *(rule for stored in own for rule in load_rules(stored)))))


def closures(versions: Sequence[Version], now: int) -> dict[int, Rules]:
    """A failure closes a version and those before it, for as long as it lasts (law 12)."""
    found: dict[int, Rules] = {version.id: (CLOSED,) for version in versions if version.failed}
    closure: Rules = ()
    for version in sorted((one for one in versions if one.published and found), key=order, reverse=True):
        if version.failed:
            closure = (CLOSED._replace(since=_since(version, now)),)
        else:
            found[version.id] = closure
    return found


def needs_text(before: Sequence[Version], after: Sequence[Version], now: int) -> bool:
    """Whether any chunk of this document may inherit a rule. For most none does, and no text need be read."""
    if any(version.inherits for version in before):
        return True
    if len(after) == 1:
        return False
    return any(version.published and version.marks != "[]" for version in after) or any(
        restrictions.over_version(version) for version, later in _newest_first(after, {}, now) for restrictions in later
    )


class Inheritance(NamedTuple):
    chunks: dict[int, list[ChunkAccess]]
    outlived: set[int]
    """The versions under a rule that no version states any more."""


def inherit(
    before: Sequence[Version],
    after: Sequence[Version],
    chunks: Chunks,
    now: int,
    granted: Collection[int] = (),
    pending: Sequence[Pending] = (),
) -> Inheritance:
    """One document's chunks with their `inherited` as it must be after a change. `granted` versions keep nothing."""
    kept = _kept(before, after, chunks, now, granted)
    for version, own_chunks, covers in pending:
        restrictions = Restrictions()
        restrictions.add(version, own_chunks)
        for old in (old for old in after if old.id in covers):
            whole = restrictions.over_version(old)
            for rules, chunk in zip(kept[old.id], chunks[old.id], strict=True):
                rules.update(whole)
                rules.update(restrictions.over_chunk(chunk))
    outlived = set()
    under: dict[str, frozenset[Rule]] = {}  # By line: the conditions that every newer version puts on it.
    for version, later in _newest_first(after, chunks, now):
        whole_ones = [restrictions.over_version(version) for restrictions in later]
        seen = []
        for rules, chunk in zip(kept[version.id], chunks[version.id], strict=True):
            stated = [pair for one in whole_ones for pair in one.items()]
            stated += [pair for restrictions in later for pair in restrictions.over_chunk(chunk)]
            for key, rule in stated:
                keep_sooner(rules, key, rule)
            lines = _wording(chunk)
            if rules and lines <= under.keys():
                for key in rules.keys() - frozenset().union(*map(under.__getitem__, lines)):
                    del rules[key]
            if any(rules[key].since is None for key in rules.keys() - {key for key, rule in stated if not rule.since}):
                outlived.add(version.id)
            own = conditions_of(version) | conditions(chunk.marks)
            seen.append((lines, own.union(rules)))
        for lines, asked in seen if version.published and version.starts <= now else ():
            under.update({line: under.get(line, asked) & asked for line in lines})
    # A restore may bring back another row of the same text, whose date or label puts it elsewhere in the order.
    standing = {(one.location, one.body_sha256): kept[one.id] for one in after if one.standing}
    for version in (one for one in after if one.removed):
        same = standing.get((version.location, version.body_sha256), [])
        for rules, today in zip(kept[version.id], same, strict=False):
            rules.update(today | rules)
    return Inheritance(
        {
            version: [
                chunk._replace(inherited=dump_rules(tuple(rules.values())))
                for rules, chunk in zip(by_chunk, chunks[version], strict=True)
            ]
            for version, by_chunk in kept.items()
        },
        outlived,
    )


def _newest_first(
    versions: Sequence[Version], chunks: Chunks, now: int
) -> Iterator[tuple[Version, list[Restrictions]]]:
    """Each with the restrictions of those after it. Removed ones are included, for a restore or a replay."""

    @cache
    def of(version: Version) -> Restrictions:
        restrictions = Restrictions()
        restrictions.add(version, chunks.get(version.id, ()))
        return restrictions

    ordered = sorted(versions, key=lambda one: (order(one), one.published), reverse=True)
    latest = [one for one in ordered if one.published and one.starts <= now][:1]
    by_age = sorted(versions, key=lambda one: (one.id < 0, abs(one.id)))
    last_stated = {one.location: [one] for one in by_age if one.published and one.held}
    later = Restrictions()
    for version in ordered:
        if version.removed in ("corrected", "withdrawn", "deleted"):
            # What took its place may be dated before it, or not have started.
            yield version, [later, *map(of, latest + last_stated.get(version.location, []))]
        elif not version.draft and version.removed != "erased":
            yield version, [later]
        if version.published:
            later.add(version, chunks.get(version.id, ()), _since(version, now))


def _since(version: Version, now: int) -> int | None:
    return version.starts if version.starts > now else None


def _wording(chunk: ChunkAccess) -> set[str]:
    """All that serving a chunk shows, but for the document's title."""
    headings = [f"\0{heading}" for heading in load(chunk.headings)[1:]]
    return {*lines_of(chunk.text), *lines_of(chunk.header or ""), *headings}


def _kept(
    before: Sequence[Version], after: Sequence[Version], chunks: Chunks, now: int, granted: Collection[int]
) -> dict[int, list[ByCondition]]:
    """By version and chunk: what it had inherited, and no grant has lifted."""
    earlier = {version.id: version for version in before}
    was_held = [(earlier[one.id], one) for one in after if one.id in earlier and earlier[one.id].held]
    # A new date, label, title or name makes a new row of the same text, which is no new statement of its readers.
    same_text = {(moved.location, old.body_sha256): old for old, moved in was_held if moved.removed != "erased"}
    same_key = {(moved.location, key_of(old)): old for old, moved in was_held if old.published}
    widened: set[Rule] = set()
    for version in after:
        old = same_key.get((version.location, key_of(version)))
        if old and version.held and version.published and (version.id == old.id or version.id not in earlier):
            widened |= conditions_of(old) - conditions_of(version)
    found: defaultdict[int, list[ByCondition]] = defaultdict(list)
    for version in after:
        own = chunks.get(version.id, ())
        old = earlier.get(version.id) or same_text.get((version.location, version.body_sha256))
        if old is None or version.id in granted or len(chunks.get(old.id, ())) != len(own) or _grants(old, version):
            found[version.id] = [{} for _ in own]
            continue
        for chunk in chunks.get(old.id, ()):
            rules = {
                condition(one): one._replace(since=None) for one in load_rules(chunk.inherited) if one.applies(now)
            }
            # A version whose own readers the source goes on stating follows when a later one's are widened.
            follows = version.standing
            found[version.id].append({key: rule for key, rule in rules.items() if not (follows and key in widened)})
    return found


def _grants(old: Version, new: Version) -> bool:
    """Whether the source has said anew who may read this same text."""
    if not new.held or new.removed:
        return False
    if old.outdated and new.id != old.id and new.file_sha256 == old.file_sha256:
        return True
    then, today = conditions(old.rules), conditions(new.rules)
    allows = [{rule.allow for rule in rules} - {None} for rules in (then, today)]
    denies = [{denied for rule in rules for denied in rule.deny} for rules in (then, today)]
    return allows[0] != allows[1] or not denies[0] <= denies[1]
