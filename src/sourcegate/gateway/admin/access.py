"""Blocks, and who may read what."""

from sourcegate.acl.rules import ancestors, condition
from sourcegate.api import admin as models
from sourcegate.api.errors import NotFound
from sourcegate.catalog import directory, documents, versions
from sourcegate.catalog.encoding import load_rules
from sourcegate.catalog.lifecycle.restrictions import conditions_of
from sourcegate.catalog.places import places
from sourcegate.gateway.admin import explain
from sourcegate.gateway.admin.names import Names
from sourcegate.gateway.admin.paging import page_of
from sourcegate.gateway.admin.part import Part
from sourcegate.gateway.ids import unknown


class Access(Part):
    def block(self, request: models.BlockRequest) -> models.Done:
        """A block that is misspelt would seem to work, so what it names must exist."""
        principal, place = request.principal, request.document
        self._check_within([places(place, "", "")])
        with self._catalog.read() as db:
            if principal.startswith("group:") and principal not in directory.known_groups(db, self._tenant):
                raise NotFound(f"Nobody has defined {principal}. Check its name, or run `sourcegate group add`.")
            moved = documents.moved_to(db, self._tenant, [place]).get(place)
            if not versions.is_place(db, self._tenant, place):
                if moved:
                    raise NotFound(f'"{place}" has moved, and is now {moved[-1]}. Block that.')
                raise (
                    NotFound(f'Nothing lies at "{place}".')
                    if self._identity.paths
                    else unknown(db, self._tenant, place)
                )
            notes = [] if self._identity.paths else Names(db, self._tenant).unseen([principal])
        with self._catalog.write(self._tenant) as db:
            changed = directory.block(db, self._tenant, principal, place)
            receipt = self._access_changed(db, "block", {"principal": principal, "place": place})
        return models.Done(changed=changed, notes=notes, receipt=receipt)

    def unblock(self, request: models.BlockRequest) -> models.Done:
        principal, place = request.principal, request.document
        self._check_within([places(place, "", "")])
        with self._catalog.write(self._tenant) as db:
            changed = directory.unblock(db, self._tenant, principal, place)
            receipt = self._access_changed(db, "unblock", {"principal": principal, "place": place})
        notes = [] if changed else ["There was no such block. `access explain` names the one that applies."]
        return models.Done(changed=changed, notes=notes, receipt=receipt)

    def blocks(self, request: models.Listing) -> models.Blocks:
        with self._catalog.read() as db:
            found = {"\n".join(block): block for block in directory.all_blocks(db, self._tenant)}
        if paths := frozenset(self._identity.paths):
            found = {key: block for key, block in found.items() if not paths.isdisjoint(ancestors(block[1]))}
        shown, following = page_of(found, request)
        return models.Blocks(blocks=[models.BlockInfo(principal=who, document=at) for who, at in shown], next=following)

    def reopen(self, request: models.OneDocument) -> models.Done:
        with self._indexer("reopen").transaction() as transaction:
            own = self._live_versions(transaction.db, request.document)
            transaction.review([own[0].document])
            transaction.granted.update(version.id for version in own)
        today = frozenset().union(*(conditions_of(version) for version in own if version.held))
        kept = {rule.origin for version in own for rule in load_rules(version.rules) if condition(rule) not in today}
        notes = [f"Older text stays under {origin}, which covered it then." for origin in sorted(kept)]
        return models.Done(changed=bool(transaction.named), receipt=transaction.receipt, notes=notes)

    def explain(self, request: models.Explain) -> models.Explanation:
        with self._catalog.read() as db:
            editions = self._live_versions(db, request.document, follow=True)
            names = None if self._identity.paths else Names(db, self._tenant)
            return explain.explain(db, self._tenant, request.user, editions, names)

    def who(self, request: models.OneDocument) -> models.Readers:
        with self._catalog.read() as db:
            return explain.who(db, self._tenant, self._live_versions(db, request.document, follow=True))
