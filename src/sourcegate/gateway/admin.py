"""The Admin: everything that changes a store. Each change and its log entry land in one transaction."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pydantic import BaseModel
from sqlalchemy import Connection, Table, func, select

from sourcegate.catalog import dates, directory, keys, tables
from sourcegate.catalog.database import Record
from sourcegate.catalog.documents import LIVE, PUBLISHED, is_place, live_versions, place_name
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.tables import chunks, log_heads, sources, versions
from sourcegate.errors import Invalid, NotFound
from sourcegate.gateway import explain
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.models import admin as models
from sourcegate.gateway.store import Store
from sourcegate.indexing.report import Report

if TYPE_CHECKING:
    from sourcegate.indexing.sync import Indexer


class Admin:
    def __init__(self, store: Store, identity: Identity) -> None:
        self._store, self._identity = store, identity
        self._catalog, self._tenant = store.catalog, identity.tenant

    def indexer(self, action: str) -> "Indexer":
        from sourcegate.indexing.sync import Indexer

        def record(db: Connection, detail: Mapping[str, object], receipt: str) -> None:
            self._store.record(self._identity, action, detail, db=db, receipt=receipt)

        return Indexer(self._catalog, self._tenant, self._store.encoder_of, record)

    def put_document(self, request: models.PutDocument) -> Report:
        record = request.model_copy()
        record.model_fields_set.discard("source")
        report = self.put_documents(models.PutDocuments(documents=[record], source=request.source))
        if report.failed:
            raise Invalid(f"{report.failed[0].path}: {report.failed[0].reason}")
        return report

    def put_documents(self, request: models.PutDocuments) -> Report:
        from sourcegate.indexing.source import put_records, source_name

        return put_records(self.indexer("put"), source_name(request.source), request.documents)

    def delete(self, request: models.DeleteDocuments) -> models.Done:
        with self.indexer("delete").change() as change:
            held = [self._editions(change.db, document)[0] for document in request.id]
            change.remove_documents(version.document for version in held)
            synced = set(
                change.db.scalars(select(sources.c.name).filter_by(tenant=self._tenant).where(sources.c.location != ""))
            )
        notes = [
            f'Indexing "{version.source}" again brings {version.document} back, unless it is removed there or excluded.'
            for version in held
            if version.source in synced
        ]
        return models.Done(changed=True, notes=notes, receipt=change.receipt)

    def erase(self, request: models.OneDocument) -> models.Done:
        from sourcegate.gateway.erasing import erase_document

        receipt = erase_document(self._store, self.indexer("erase"), request.document)
        note = "Copies elsewhere stay: in its source, which would bring it back, in other documents, and in backups."
        return models.Done(changed=True, notes=[note], receipt=receipt)

    def erase_queries(self, request: models.EraseQueries) -> models.Done:
        from sourcegate.gateway.erasing import erase_queries

        with self._catalog.write() as db:
            before = dates.start_of(request.before, self._catalog.zone) if request.before else dates.now() + 1
            count = erase_queries(self._store, db, self._identity, request.user, before)
        self._catalog.scrub(whole=True)
        return models.Done(changed=count > 0, notes=[f"{count} queries were erased."])

    def flagged(self, _: BaseModel) -> models.Flagged:
        query = select(
            versions.c.document, versions.c.valid_from, versions.c.authority, chunks.c.citation, chunks.c.text
        ).join_from(versions, chunks)
        with self._catalog.read() as db:
            rows = db.execute(query.where(versions.c.tenant == self._tenant, LIVE, chunks.c.instruction_like))
            hidden = {} if self._identity.role == "owner" else {"text": None}
            return models.Flagged(passages=[models.Claim.model_validate(row._asdict() | hidden) for row in rows])

    def group_add(self, request: models.Members) -> models.GroupChanges:
        def add(db: Connection, group: str) -> tuple[list[str], list[str]]:
            return directory.add_members(db, self._tenant, group, request.members), []

        return self._regroup("group_add", [request.group], add)

    def group_remove(self, request: models.Members) -> models.GroupChanges:
        def remove(db: Connection, group: str) -> tuple[list[str], list[str]]:
            if not directory.is_defined(db, self._tenant, group):
                raise NotFound(f"Nobody has defined {group}, so no one was removed. Check its name.")
            return [], directory.remove_members(db, self._tenant, group, request.members)

        return self._regroup("group_remove", [request.group], remove)

    def group_load(self, request: models.Groups) -> models.GroupChanges:
        def replace(db: Connection, group: str) -> tuple[list[str], list[str]]:
            old, new = directory.members(db, self._tenant, group), set(request.groups[group.removeprefix("group:")])
            return directory.add_members(db, self._tenant, group, new - old), directory.remove_members(
                db, self._tenant, group, old - new
            )

        return self._regroup("group_load", list(request.groups), replace)

    def _regroup(
        self, action: str, groups: list[str], apply: Callable[[Connection, str], tuple[list[str], list[str]]]
    ) -> models.GroupChanges:
        with self._catalog.write() as db:
            applied = {group: apply(db, f"group:{group}") for group in groups}
            changes = [
                models.GroupChange(group=group, added=added, removed=removed)
                for group, (added, removed) in applied.items()
            ]
            receipt = self._changed(db, action, {"groups": [vars(change) for change in changes]})
        return models.GroupChanges(groups=changes, receipt=receipt)

    def user_disable(self, request: models.OneUser) -> models.Done:
        return self._switch("user_disable", directory.add, tables.disabled_users, name=request.user)

    def user_enable(self, request: models.OneUser) -> models.Done:
        return self._switch("user_enable", directory.remove, tables.disabled_users, name=request.user)

    def block(self, request: models.Block) -> models.Done:
        """A block that is misspelt would seem to work, so what it names must exist."""
        principal, place = request.principal, place_name(request.document)
        with self._catalog.read() as db:
            if principal.startswith("group:") and not directory.is_defined(db, self._tenant, principal):
                raise NotFound(f"Nobody has defined {principal}. Check its name, or run `sourcegate group add`.")
            if not is_place(db, self._tenant, place):
                raise self._unknown(db, place)
        return self._switch("block", directory.add, tables.blocks, principal=principal, place=place)

    def unblock(self, request: models.Block) -> models.Done:
        place = place_name(request.document)
        done = self._switch("unblock", directory.remove, tables.blocks, principal=request.principal, place=place)
        done.notes = [] if done.changed else ["There was no such block. `access explain` names the one that applies."]
        return done

    def _switch(self, action: str, apply: Callable[..., bool], table: Table, **row: str) -> models.Done:
        with self._catalog.write() as db:
            changed = apply(db, table, tenant=self._tenant, **row)
            return models.Done(changed=changed, receipt=self._changed(db, action, row))

    def _changed(self, db: Connection, action: str, detail: Mapping[str, object]) -> str:
        directory.access_changed(db, self._tenant)
        return self._store.record(self._identity, action, detail, db=db)

    def explain(self, request: models.Explain) -> models.Explanation:
        with self._catalog.read() as db:
            return explain.explain(db, self._tenant, request.user, self._editions(db, request.document))

    def who(self, request: models.OneDocument) -> models.Readers:
        with self._catalog.read() as db:
            return explain.who(db, self._tenant, self._editions(db, request.document))

    def _editions(self, db: Connection, document: str) -> list[Record]:
        for editions in live_versions(db, self._tenant, {document, place_name(document)}).values():
            return editions
        raise self._unknown(db, document)

    def _unknown(self, db: Connection, name: str) -> NotFound:
        known = db.scalars(select(versions.c.document).distinct().filter_by(tenant=self._tenant).where(LIVE)).all()
        close = [document for document in known if document.endswith(f"/{name}")] or get_close_matches(
            name, known[:5000], 1
        )
        step = f"Did you mean {close[0]}?" if close else "An id is SOURCE/PATH, or a record's own."
        return NotFound(f'No document has the id "{name}". {step}')

    def key_create(self, request: models.CreateKey) -> models.NewKey:
        now = dates.now()
        expires = dates.end_of(request.expires, self._catalog.zone) if request.expires else None
        if expires is not None and expires <= now:
            raise Invalid(f"The key would have expired on {request.expires}. Give a date that lies ahead.")
        with self._catalog.write() as db:
            secret, key = keys.create(
                db,
                **request.model_dump(include={"user", "agent", "role", "ceiling", "view_as"}),
                tenant=self._tenant,
                acts_for=dump(request.acts_for),
                paths=dump([place_name(path) for path in request.paths]),
                created=now,
                expires=expires,
            )
            info = vars(self._key_info(key))
            receipt = self._store.record(self._identity, "key_create", info, db=db)
        return models.NewKey(**info, key=secret, receipt=receipt)

    def key_list(self, _: BaseModel) -> models.Keys:
        with self._catalog.read() as db:
            found = db.execute(select(tables.keys).filter_by(tenant=self._tenant).order_by(tables.keys.c.created))
            return models.Keys(keys=[self._key_info(key) for key in found])

    def key_revoke(self, request: models.RevokeKey) -> models.Done:
        own = {"tenant": self._tenant, "id": keys.id_of(request.id)}
        with self._catalog.write() as db:
            key = db.execute(select(tables.keys).filter_by(**own)).first()
            if key is None:
                raise NotFound("No key has that id. `sourcegate key list` shows them.")
            db.execute(tables.keys.update().filter_by(**own).values(revoked=key.revoked or dates.now()))
            receipt = self._store.record(self._identity, "key_revoke", {"id": key.id}, db=db)
        return models.Done(changed=key.revoked is None, receipt=receipt)

    def _key_info(self, key: Record) -> models.KeyInfo:
        times = {name: self._time(getattr(key, name)) for name in ("created", "expires", "revoked")}
        return models.KeyInfo.model_validate(
            {**key._asdict(), **times, "acts_for": load(key.acts_for), "paths": load(key.paths)}
        )

    def _time(self, moment: int | None) -> str | None:
        return None if moment is None else dates.show(moment, self._catalog.zone)

    def status(self, _: BaseModel) -> models.Status:
        own = (versions.c.tenant == self._tenant) & LIVE
        counts = select(versions.c.source, func.count(versions.c.document.distinct()), func.count()).where(own)
        with self._catalog.read() as db:
            held = {source: numbers for source, *numbers in db.execute(counts.group_by(versions.c.source))}
            return models.Status(
                store=str(self._store.folder),
                model=self._catalog.model,
                timezone=self._catalog.zone.key,
                documents=sum(documents for documents, _ in held.values()),
                chunks=db.scalars(select(func.count()).select_from(versions.join(chunks)).where(own)).one(),
                log_entries=db.scalar(select(log_heads.c.size).filter_by(tenant=self._tenant)) or 0,
                sources=[
                    models.SourceStatus(
                        name=source.name,
                        location=source.location or None,
                        documents=held.get(source.name, (0, 0))[0],
                        versions=held.get(source.name, (0, 0))[1],
                        last_sync=self._time(source.synced),
                        failed=load(source.failures),
                    )
                    for source in db.execute(select(sources).filter_by(tenant=self._tenant).order_by(sources.c.name))
                ],
            )

    def conflicts(self, _: BaseModel) -> models.Contradictions:
        from sourcegate.gateway.search.resolve import disputes, resolution

        now, sees_text = dates.now(), self._identity.role == "owner"
        described = (versions.c.document, versions.c.caption, versions.c.valid_from, versions.c.authority)
        query = select(chunks.c.citation, chunks.c.headings, chunks.c.text, chunks.c.statements, *described).join_from(
            versions, chunks
        )
        current = query.where(
            versions.c.tenant == self._tenant, PUBLISHED, versions.c.starts <= now, versions.c.ends > now
        )
        with self._catalog.read() as db:
            rows = db.execute(
                current.where(chunks.c.statements != b"").order_by(versions.c.document, chunks.c.start)
            ).all()
        found = [
            models.Contradiction(
                kind=dispute.kind,
                reason=dispute.reason if sees_text else None,
                resolution=resolution(rows[dispute.first], rows[dispute.second]),
                sides=[
                    models.Claim.model_validate(
                        {**rows[at]._asdict(), "text": rows[at].text[start:end] if sees_text else None}
                    )
                    for at, (start, end) in ((dispute.first, dispute.first_span), (dispute.second, dispute.second_span))
                ],
            )
            for dispute in sorted(disputes(rows), key=lambda dispute: dispute.kind == "edition")
        ]
        receipt = self._store.record(self._identity, "conflicts", {"found": len(found)})
        return models.Contradictions(conflicts=found, receipt=receipt)

    def reconcile(self, _: BaseModel) -> models.Reconciled:
        with self._store.searching() as (_db, index):
            return models.Reconciled(revision=index.revision)
