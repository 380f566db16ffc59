"""What the most people can read, what is sensitive and open to nearly all, and what was most served."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache, reduce
from heapq import nsmallest
from operator import or_
from typing import NamedTuple

from pydantic import BaseModel

from sourcegate.acl.rules import Caller, Places, ancestors, level_of, place_refusal
from sourcegate.api.access import AskOversharing, Open, OpenFolder, OpenServed, Oversharing, Revision
from sourcegate.api.errors import NotFound
from sourcegate.api.fields import LEVELS
from sourcegate.catalog import dates, directory, sources, store, tags, tallies, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load, sha256
from sourcegate.catalog.lifecycle.coverage import covering
from sourcegate.catalog.places import places, places_among
from sourcegate.gateway.admin.origins import described
from sourcegate.gateway.admin.part import Part
from sourcegate.identity.census import Census, View, bearing, everybody

SENSITIVE = LEVELS.index("confidential")
FEWEST_FOR_NEARLY = 5
"""Among fewer people, any one is a large share."""
MOST_GROUPS = 20
MOST_SERVED_WITHIN = 100_000
"""How far down the whole tenant's list a folder's documents are looked for."""
DAY = 24 * 3600 * 1000


class _Text(NamedTuple):
    """All that decides who reads some text."""

    tag: int
    places: Places


class _Width(NamedTuple):
    """The wider is the greater."""

    everyone: bool
    people: int
    wide: bool
    strangers: bool
    """It is open to some who aren't known."""
    level: int


_Document = Mapping[_Text, int]
"""Its distinct texts, each with the id of the newest version that has it."""


class Overshared(Part):
    def access_revision(self, _: BaseModel) -> Revision:
        with self._catalog.read() as db:
            return Revision(revision=self._revision(db))

    def _revision(self, db: Connection) -> str:
        # Hashed, since the store's count would tell how busy its other tenants are.
        return sha256(f"{self._catalog.id} {store.state(db).revision} {directory.access_revision(db, self._tenant)}")[
            :16
        ]

    def oversharing(self, request: AskOversharing) -> Oversharing:
        if request.path:
            self._check_within([places(request.path, "", "")])
        limits = [paths for paths in (self._identity.paths, [request.path] if request.path else ()) if paths]
        with self._catalog.read() as db:
            if request.path and not versions.is_place(db, self._tenant, request.path):
                raise NotFound(f'Nothing lies at "{request.path}".')
            files = (
                {}
                if self._identity.paths
                else {one.name: one.rules_file for one in sources.of_tenant(db, self._tenant)}
            )
            survey = _Survey(db, self._tenant, limits, request.nearly, files)
            since, most = survey.now - request.days * DAY, MOST_SERVED_WITHIN if limits else 2 * request.limit + 100
            served = [one for one in tallies.most_served(db, self._tenant, since, most) if one[0] in survey.documents]
            widths, sensitive = survey.widths, survey.sensitive
            return Oversharing(
                revision=self._revision(db),
                at=dates.show(survey.now, self._catalog.zone),
                people=survey.census.enabled,
                documents=len(widths),
                open_to_everyone=sum(width.everyone for width in widths.values()),
                wide=sum(width.wide for width in widths.values()),
                labelled_sensitive=len(sensitive),
                wide_sensitive=len(survey.exposed),
                nearly=request.nearly,
                days=request.days,
                folders=survey.folders(request.limit),
                widest=[survey.row(name, survey.documents[name]) for name in _widest(widths, request.limit)],
                sensitive=[survey.row(name, sensitive[name]) for name in survey.most_exposed(request.limit)],
                served=[
                    OpenServed(times=times, document=survey.row(name, survey.documents[name]))
                    for name, times, _ in served[: request.limit]
                ],
                unknown_groups=survey.unknown_groups()[: request.limit],
                stale=[] if self._identity.paths else survey.view.stale,
            )


def _widest(widths: Mapping[str, _Width], limit: int) -> list[str]:
    """But for those that nobody reads."""
    names = sorted(name for name, width in widths.items() if width.people or width.strangers)
    return sorted(names, key=widths.__getitem__, reverse=True)[:limit]


class _Survey:
    def __init__(
        self,
        db: Connection,
        tenant: str,
        limits: Sequence[Collection[str]],
        nearly: int,
        files: Mapping[str, str | None],
    ) -> None:
        """Only documents that lie within each of the `limits` count. `files` are the sources' rules files."""
        self._db, self._nearly, self._files, self.now = db, nearly, files, dates.now()
        self.view, self._rules = View.when_synced(db, tenant, self.now), tags.in_use(db, tenant)
        named = bearing(self._rules.values(), self.view.obstacles)
        self._memberless = set(self.view.people.memberless(one for one in named if one.startswith("group:")))
        among = everybody(self.view.people, named)
        self.census = Census([self.view], among, named, self._memberless, self.view.people.system_users() - among)
        self._crowd = self.census.crowd()
        self._passing = lru_cache(4096)(lambda tag: self._crowd.passing(self._rules[tag]))
        self._level, self._width = cache(lambda tag: level_of(self._rules[tag], self.now)), cache(self._find_width)
        self._folder: dict[str, str] = {}
        self.documents = self._read(tenant, limits)
        self.widths = {name: self._width(frozenset(own)) for name, own in self.documents.items()}
        self.sensitive = {
            name: texts
            for name, own in self.documents.items()
            if (texts := {text: version for text, version in own.items() if self._level(text.tag) >= SENSITIVE})
        }
        """The sensitive texts of those that have any."""
        widths = ((name, self._width(frozenset(texts))) for name, texts in self.sensitive.items())
        self.exposed = {name: width for name, width in widths if width.wide}

    def _read(self, tenant: str, limits: Sequence[Collection[str]]) -> dict[str, _Document]:
        limited = [Caller(frozenset(), frozenset(), paths=frozenset(paths)) for paths in limits]
        named, tags_of = self._crowd.places.union(*limits), cache(load)
        found: defaultdict[str, dict[_Text, int]] = defaultdict(dict)
        for version in sorted(tags.versions_with(self._db, tenant)):
            where = places_among(version, named)
            if not any(place_refusal(where, caller) for caller in limited):
                self._folder[version.document] = version.document.rpartition("/")[0] or version.source
                for tag in tags_of(version.tags):
                    found[version.document][_Text(tag, where)] = version.id
        return dict(found)

    def _readers(self, texts: Iterable[_Text]) -> int:
        return reduce(or_, (self._passing(tag) & self._crowd.reaching(where) for tag, where in texts), 0)

    def _find_width(self, texts: frozenset[_Text]) -> _Width:
        reach, known = self.census.reach(self._readers(texts), 1), self.census.enabled
        is_nearly = known >= FEWEST_FOR_NEARLY and 100 * reach.people >= self._nearly * known
        is_broad = reach.everyone or bool(reach.directories)
        level = self._level((min(texts) if len(texts) == 1 else self._most_open(texts)).tag)
        return _Width(reach.everyone, reach.people, is_broad or is_nearly, is_broad or bool(reach.groups), level)

    def _most_open(self, texts: Iterable[_Text]) -> _Text:
        return max(texts, key=lambda text: (self._width(frozenset([text])), text.tag))

    def row(self, name: str, texts: _Document) -> Open:
        """With the label and the rules of its most open text."""
        width, newest = self._width(frozenset(texts)), texts[self._most_open(texts)]
        version = versions.with_ids(self._db, [newest])[newest]
        return Open(
            **vars(self.census.reach(self._readers(texts), MOST_GROUPS)),
            document=name,
            sensitivity=LEVELS[width.level],
            wide=width.wide,
            source=version.source,
            rules_file=self._files.get(version.source),
            rules=described(covering(version, ()), self.now, self.view.people.name_of),
        )

    def most_exposed(self, limit: int) -> list[str]:
        return sorted(_widest(self.exposed, len(self.exposed)), key=lambda name: -self.exposed[name].level)[:limit]

    def folders(self, limit: int) -> list[OpenFolder]:
        direct, readers = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
        whose = cache(lambda texts: sha256(f"{self._readers(texts):x}"))  # The sets themselves may be large.
        for name, folder in self._folder.items():
            direct[folder].append(name)
        for folder, names in direct.items():
            own = {whose(frozenset(self.documents[name])) for name in names}
            for above in ancestors(folder):
                readers[above] |= own
        rows = defaultdict[str, list[str]](list)
        for folder, names in direct.items():
            rows[next((above for above in ancestors(folder) if len(readers[above]) == 1), folder)] += names
        widest = {folder: _widest({name: self.widths[name] for name in names}, 1) for folder, names in rows.items()}

        def weight(folder: str) -> tuple[object, ...]:
            width = self.widths[widest[folder][0]]
            return not width.everyone, -width.people, -sum(self.widths[one].wide for one in rows[folder]), folder

        return [
            OpenFolder(
                folder=folder,
                documents=len(rows[folder]),
                wide=sum(self.widths[name].wide for name in rows[folder]),
                sensitive=sum(name in self.exposed for name in rows[folder]),
                widest=self.row(widest[folder][0], self.documents[widest[folder][0]]),
            )
            for folder in nsmallest(limit, filter(widest.get, rows), key=weight)
        ]

    def unknown_groups(self) -> list[str]:
        used = {text.tag for own in self.documents.values() for text in own}
        allowed = {one for tag in used for rule in self._rules[tag] for one in rule.allow or ()}
        return sorted(group.removeprefix("group:") for group in self._memberless & allowed)
