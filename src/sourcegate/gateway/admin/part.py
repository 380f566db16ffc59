"""What the parts of the Admin share."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from sourcegate.acl.rules import Caller, Places, place_refusal
from sourcegate.api.errors import Forbidden, NotFound
from sourcegate.catalog import dates, directory, documents, versions
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import Version
from sourcegate.gateway.ids import document_named
from sourcegate.gateway.running.journal import Journal
from sourcegate.gateway.upkeep import Upkeep
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People
from sourcegate.settings import Settings

if TYPE_CHECKING:
    from sourcegate.generation.llm import Llm
    from sourcegate.indexing.indexer import Indexer


class Part:
    def __init__(
        self,
        identity: Identity,
        catalog: Catalog,
        journal: Journal,
        upkeep: Upkeep,
        settings: Settings,
        llm: Callable[[], "Llm | None"],
    ) -> None:
        self._llm = llm
        self._identity, self._tenant, self._settings = identity, identity.tenant, settings
        self._catalog, self._journal, self._upkeep = catalog, journal, upkeep

    def _indexer(self, action: str) -> "Indexer":
        return self._upkeep.indexer(action)

    def _people(self, db: Connection) -> People:
        return People(db, self._tenant, dates.now())

    def _versions(self, db: Connection, typed: str, follow: bool = False) -> list[Version]:
        """All of a document's, in any state. A key that is limited to folders learns nothing of what lies outside."""
        try:
            own = versions.of_documents(db, self._tenant, [document_named(db, self._tenant, typed, follow).id])
        except NotFound:
            self._check_within([Places()])
            raise
        self._check_within(map(places_of, [one for one in own if not one.removed] or own))
        return own

    def _live_versions(self, db: Connection, typed: str, follow: bool = False) -> list[Version]:
        own = self._versions(db, typed, follow)
        if live := [version for version in own if not version.removed]:
            return live
        state = documents.state_of(own)
        raise NotFound(f'"{typed}" {"has" if state == "vanished" else "was"} {state}. Index or put it again first.')

    def _check_within(self, places: Iterable[Places]) -> None:
        if paths := frozenset(self._identity.paths):
            limited = Caller(frozenset(), frozenset(), paths=paths)
            if any(place_refusal(place, limited) for place in places):
                raise Forbidden(f"This key is limited to {', '.join(sorted(paths))}. Name a document there.")

    def _access_changed(self, db: Connection, action: str, detail: Mapping[str, object]) -> str:
        directory.access_changed(db, self._tenant)
        return self._journal.record_change(db, self._identity, action, detail)

    def _time(self, moment: int | None) -> str | None:
        return None if moment is None else dates.show(moment, self._catalog.zone)
