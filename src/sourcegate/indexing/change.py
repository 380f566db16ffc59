"""One transaction's changes to a tenant's versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import tzinfo
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from sourcegate.catalog import dates
from sourcegate.catalog.database import Record, batches
from sourcegate.catalog.documents import LIVE, stated
from sourcegate.catalog.encoding import dump, load, sha256
from sourcegate.catalog.settle import next_revision, settle
from sourcegate.catalog.tables import bodies, chunks, supersessions, versions
from sourcegate.catalog.timeline import timeline
from sourcegate.indexing.declare import Claim, Declared, claim, is_plain
from sourcegate.indexing.edition import Edition
from sourcegate.indexing.moves import carry_blocks
from sourcegate.indexing.plan import Step
from sourcegate.provenance.log import new_receipt

_SOURCE = (versions.c.tenant == bindparam("tenant")) & LIVE
_NEIGHBOURS = (
    select(versions)
    .where(_SOURCE, versions.c.document == bindparam("document"))
    .union(
        select(versions).where(_SOURCE, versions.c.source == bindparam("source"), versions.c.path == bindparam("path"))
    )
)
_ADD = versions.insert().returning(versions)


class Change:
    def __init__(self, db: Connection, tenant: str, zone: tzinfo) -> None:
        self.db, self._tenant, self._zone = db, tenant, zone
        self._revision = next_revision(db)
        self._arrived: list[Record] = []
        self.touched: set[str] = set()
        """The ids of the documents that changed."""
        self.receipt = new_receipt()
        self.detail: dict[str, list[Any]] = {}
        """More for its log entry."""

    def finish(self) -> None:
        settle(self.db, self._tenant, self.touched, self._revision, self._zone)
        carry_blocks(self.db, self._tenant, self._arrived)

    def _update(self, column: str, among: Iterable[object], *only: ColumnElement[bool], **values: object) -> int:
        count = 0
        for batch in batches(among):
            update = versions.update().where(versions.c[column].in_(batch), LIVE, *only).values(**values)
            documents = self.db.scalars(update.returning(versions.c.document)).all()
            self.touched.update(documents)
            count += len(documents)
        return count

    def _of(self, source: str) -> ColumnElement[bool]:
        return (versions.c.tenant == self._tenant) & (versions.c.source == source)

    def remove(self, ids: Iterable[int], why: str = "withdrawn") -> None:
        self._update("id", ids, removed=why, changed=self._revision)

    def remove_paths(self, source: str, paths: Iterable[str]) -> None:
        """With their earlier states."""
        self._update("path", paths, self._of(source), removed="withdrawn", changed=self._revision)

    def remove_documents(self, documents: Iterable[str]) -> int:
        own = versions.c.tenant == self._tenant
        return self._update("document", documents, own, removed="withdrawn", changed=self._revision)

    def guard(self, source: str, guards: dict[str, str]) -> None:
        """Puts rules over every version at each path."""
        paths = defaultdict(list)
        for path, guard in guards.items():
            paths[guard].append(path)
        for guard, guarded in paths.items():
            self._update("path", guarded, self._of(source), versions.c.guard != guard, guard=guard)

    def amend(self, steps: Iterable[Step]) -> None:
        """New fields for versions whose text stays as it is."""
        alike = defaultdict(list)
        for step in steps:
            assert step.head is not None
            differing = zip(Declared._fields, step.declared, step.head, strict=False)
            alike[tuple((name, new) for name, new, old in differing if new != old)].append(step)
        for differences, same in alike.items():
            values = dict(differences)
            if values.keys() & {"draft", "attributes"}:  # A draft has no points, and metadata is in their facets.
                values["written"] = self._revision
            self._update("id", [step.head.id for step in same if step.head], changed=self._revision, **values)
            if "supersedes" in values:
                for step in same:
                    assert step.head is not None
                    self._unlink(step.head)
                    self._link(step.head.id, step.declared)

    def _unlink(self, version: Record) -> None:
        """Drops the links of a version, and of the undated states before it, which would hold from all time."""
        undated = select(versions.c.id).filter_by(
            tenant=self._tenant, document=version.document, label=None, valid_from=None, head=False
        )
        own = (supersessions.c.version == version.id) | supersessions.c.version.in_(undated)
        self.touched.update(self.db.scalars(supersessions.delete().where(own).returning(supersessions.c.document)))

    def _link(self, version: int, declared: Declared) -> None:
        links = [
            {"version": version, "document": target, "within": within} for target, within in load(declared.supersedes)
        ]
        if links:
            self.db.execute(supersessions.insert(), links)

    def publish(self, source: str, step: Step, edition: Edition, held: Collection[Claim] | None) -> bool:
        """Adds a version, and says whether it took the place of one. `held` is all that its path claims now.

        Without `held` the item is a record that was put, and the other dated or labelled versions stay.
        """
        now, path, declared = dates.now(), step.item.path, step.declared
        where = {"tenant": self._tenant, "source": source, "path": path}
        olds = self.db.execute(_NEIGHBOURS, {**where, "document": declared.document}).all()
        own = [old for old in olds if old.document == declared.document]
        corrected = [old for old in own if self._corrects(old, declared, edition, own, held)]
        displaced = [
            old
            for old in olds
            if old.head
            and old.path == path
            and old not in corrected
            and (claim(old) == claim(declared) or (is_plain(old) if held is None else claim(old) not in held))
        ]
        edited = None
        if is_plain(declared) and corrected:
            edited = corrected[0].edited
        elif is_plain(declared) and (any(old in own for old in displaced) or (own and held is None)):
            edited = max(now, *((old.edited or 0) + 1 for old in own))
        new = self.db.execute(
            _ADD,
            {
                **where,
                **declared._asdict(),
                "head": True,
                "run": self.receipt,
                "stamp": step.item.stamp,
                "file_sha256": step.item.sha256(),
                "body_sha256": edition.body_sha256,
                "front_matter": dump(step.front),
                "indexed": corrected[0].indexed if corrected else now,
                "edited": edited,
                "caption": edition.caption,
                "marks": edition.marks,
                "guard": step.guard,
                "starts": dates.FOREVER,
                "ends": dates.BEGINNING,
                "tags": "[]",
                "written": self._revision,
                "changed": self._revision,
            },
        ).one()
        self.db.execute(bodies.insert(), {"version": new.id, "text": edition.text})
        self.db.execute(chunks.insert(), [{**row, "version": new.id} for row in edition.chunks])
        self._link(new.id, declared)
        self.detail.setdefault("published", []).append((new.id, sha256(edition.text)))
        self.touched.add(declared.document)
        if not own:
            self._arrived.append(new)
        if olds:
            self.remove([old.id for old in corrected], "corrected")
            past = [old for old in olds if old.path == path and not old.head and old not in corrected]
            if held is not None and len(held) > 1:  # The source lists this id's versions itself, and left these out.
                self.remove(old.id for old in displaced if claim(old) != claim(declared))
            self._retire(displaced + past if displaced else [], new, [old for old in own if old not in corrected])
            self.guard(source, {path: step.guard})
        return bool(corrected or displaced)

    def _corrects(self, old: Record, new: Declared, edition: Edition, own: Sequence[Record], held: object) -> bool:
        if not is_plain(new):
            # One label is one version, so a new date for the same text moves that version instead of adding one.
            return claim(old) == claim(new) or (
                new.label is not None and claim(old)[1] == claim(new)[1] and old.body_sha256 == edition.body_sha256
            )
        # Beside dated or labelled files, a plain one is the oldest edition: editing it must not bring it back.
        outranked = held is not None and any(
            o.head and not is_plain(o) and o.path != old.path and o.starts <= dates.now() for o in own
        )
        return bool(old.head and is_plain(old) and (old.body_sha256 == edition.body_sha256 or outranked))

    def _retire(self, leaving: list[Record], new: Record, own: list[Record]) -> None:
        """What a path held before stays as history if the new version comes after it, and is withdrawn if not."""
        order = [
            period.id
            for period in timeline(stated(v, self._zone)._replace(draft=v.draft and v is not new) for v in (*own, new))
        ]
        earlier = set(order[: order.index(new.id)])
        redated = [
            old for old in leaving if old.head and old.body_sha256 == new.body_sha256 and old.label in (None, new.label)
        ]
        history = [old for old in leaving if old.id in earlier and old not in redated]
        self.remove(old.id for old in leaving if old not in history)
        self._update("id", [old.id for old in history], head=False, changed=self._revision)
        for old in history:
            if old.head and is_plain(old) and old.supersedes not in ("[]", new.supersedes) and not new.draft:
                self._unlink(old)
