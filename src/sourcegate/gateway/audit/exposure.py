"""Who was given which passages of a document, and whether they still may read them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache
from itertools import chain

from sourcegate.api.audit import Exposed, Exposure
from sourcegate.api.principals import fold
from sourcegate.catalog import chunks, dates, documents, log, tags, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle.timeline import current, key_of
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import Version
from sourcegate.gateway.ids import document_named
from sourcegate.identity.aliases import spelling
from sourcegate.identity.caller import Obstacles
from sourcegate.identity.people import People
from sourcegate.identity.readers import Readers
from sourcegate.provenance.derived import chunks_of


@dataclass(slots=True)
class _Served:
    first: log.Reply
    last: log.Reply
    version: str | None
    times: int = 1
    names: dict[str, None] = field(default_factory=dict)
    citations: dict[str, list[int]] = field(default_factory=dict)


def exposure(db: Connection, tenant: str, typed: str, zone: tzinfo) -> Exposure:
    document = document_named(db, tenant, typed).id
    former = documents.former(db, tenant, [document]).get(document, [])
    own = {version.id: version for version in versions.of_documents(db, tenant, [document])}
    people = People(db, tenant, dates.now())
    name_of = cache(lambda user: people.name_of(f"user:{spelling(user)}").removeprefix("user:"))
    given: dict[tuple[str, str | None, int], _Served] = {}
    for entry in log.replies_with(db, tenant, [document, *former]):
        for served in load(entry.reply)["served"]:
            if served["version_id"] in own:
                one = given.get(key := (name_of(entry.user), entry.agent, served["version_id"]))
                if one is None:
                    one = given[key] = _Served(entry, entry, served["version"] or served["valid_from"])
                one.times += one.last.seq != entry.seq
                one.last = entry
                one.names[entry.user] = None
                one.citations[served["citation"]] = chunks_of(served)
    today = _Today(people, own, {version for *_, version in given})
    verdicts = {key: today.verdict(key[0], key[2], chain(*one.citations.values())) for key, one in given.items()}
    details = log.details(db, tenant, [given[key].last.seq for key, (_, sure) in verdicts.items() if not sure])
    readers = []
    for key, one in given.items():
        admitted, sure = verdicts[key]
        by_token = not sure and _came_with_token(one.last, details[one.last.seq])
        readers.append(
            Exposed(
                user=key[0],
                logged_as=list(one.names),
                agent=key[1],
                version=one.version,
                citations=list(one.citations),
                times=one.times,
                first=dates.show(one.first.at, zone),
                last=dates.show(one.last.at, zone),
                last_receipt=one.last.receipt,
                may_still_read=None if by_token else admitted,
            )
        )
    return Exposure(document=document, former_ids=former, readers=readers)


def _came_with_token(entry: log.Reply, detail: str) -> bool:
    """Those that `mcp --as` serves have no key either."""
    logged = load(detail)
    return "key" not in logged and (
        entry.door == "http" or bool({"groups", "groups_claim", "aliases"} & {*logged.get("credential", ())})
    )


class _Today:
    """Where the passages that were served stand now."""

    def __init__(self, people: People, own: dict[int, Version], served: set[int]) -> None:
        db, now, obstacles = people.db, people.now, Obstacles(people)
        published = [version for version in own.values() if version.published]
        self._standing = {version: _in_place_of(own[version], published, now) for version in served}
        self._chunks = chunks.access_of(db, served | {one.id for one in self._standing.values() if one}, True)
        self._by_id = {chunk.id: chunk for version in served for chunk in self._chunks[version]}
        rules = tags.rules_of(db, {chunk.tag or 0 for found in self._chunks.values() for chunk in found})
        self._readers = cache(lambda tag, places: Readers(people, obstacles, rules[tag], places))
        self._tags = cache(self._tags_over)

    def verdict(self, user: str, version: int, served: Iterable[int]) -> tuple[bool, bool]:
        """Whether the directory admits the user to them all, and whether that holds whatever a token claims."""
        standing, principal = self._standing[version], f"user:{fold(user)}"
        if standing is None:
            return False, True
        judges = [self._readers(tag, places_of(standing)) for chunk in served for tag in self._tags(chunk, standing.id)]
        doubtful = [judge for judge in judges if judge.hangs_on_groups(principal)]
        if not all(judge.admits(principal) for judge in judges if judge not in doubtful):
            return False, True
        return all(judge.admits(principal) for judge in doubtful), not doubtful

    def _tags_over(self, served: int, standing: int) -> set[int | None]:
        """Those of the same words in the version that stands, or else of their section, or else their own."""
        chunk, there = self._by_id[served], self._chunks[standing]
        if chunk.version == standing:
            return {chunk.tag}
        section = [one for one in there if one.headings == chunk.headings]
        same = [one for one in (*section, *there) if one.text == chunk.text][:1]
        return {one.tag for one in same or section or [chunk]}


def _in_place_of(version: Version, published: list[Version], now: int) -> Version | None:
    """Itself, or what has corrected it."""
    if version.removed != "corrected":
        return version if version.published else None
    same_text = [one for one in published if one.body_sha256 == version.body_sha256]
    same_name = [one for one in published if key_of(one) == key_of(version)]
    same_file = [one for one in published if one.location == version.location and one.held]
    return current(found, now) if (found := same_text or same_name or same_file) else None
