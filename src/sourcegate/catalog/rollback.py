"""Putting a store's documents back as a backup has them, without undoing anything that took access away."""

from collections import defaultdict
from datetime import tzinfo

from sqlalchemy import Connection, select

from sourcegate.acl.rules import Rules
from sourcegate.catalog import directory
from sourcegate.catalog.copying import copy_rows
from sourcegate.catalog.database import batches
from sourcegate.catalog.documents import LIVE
from sourcegate.catalog.encoding import dump_rules, load_rules
from sourcegate.catalog.settle import next_revision, settle
from sourcegate.catalog.tables import bodies, chunks, sources, stores, supersessions, tags, vectors, versions

ORIGIN = "the rules that stood before the restore"


def roll_back(saved: Connection, db: Connection, zone: tzinfo) -> set[str]:
    """Returns the documents that had been withdrawn and are back.

    The directory, the keys and the log are not touched. Later versions stay as withdrawn, for the auditor.
    """
    revision = next_revision(db)
    erased = set(db.scalars(select(versions.c.id).where(versions.c.removed == "erased")))
    restored = set(saved.scalars(select(versions.c.id))) - erased
    live = select(versions.c.tenant, versions.c.document).where(LIVE).distinct()
    before = set(map(tuple, db.execute(live)))
    tightened = _tightened(saved, db)
    db.execute(versions.update().where(LIVE).values(removed="withdrawn", changed=revision))
    for batch in batches(restored):
        for table in (chunks, bodies, supersessions):
            db.execute(table.delete().where(table.c.version.in_(batch)))
        db.execute(versions.delete().where(versions.c.id.in_(batch)))
    copy_rows(saved, db, tags)
    copy_rows(saved, db, sources)
    copy_rows(saved, db, versions, lambda row: row.id in restored)
    for table in (chunks, bodies, supersessions):
        copy_rows(saved, db, table, lambda row: row.version in restored)
    used = set(db.scalars(select(chunks.c.vector)))
    copy_rows(saved, db, vectors, lambda row: row.key in used)
    db.execute(stores.update().values(model=saved.scalar(select(stores.c.model))))
    for batch in batches(restored):
        db.execute(versions.update().where(versions.c.id.in_(batch)).values(changed=revision, written=revision))
    for version, by_chunk in tightened.items():
        _narrow(db, version, by_chunk)
    after = set(map(tuple, db.execute(live)))
    for tenant in {tenant for tenant, _ in before | after}:
        settle(db, tenant, {document for own, document in after if own == tenant}, revision, zone)
        directory.access_changed(db, tenant)
    return {document for _, document in after - before}


def _tightened(saved: Connection, db: Connection) -> dict[int, dict[int, Rules]]:
    """By version and chunk: the rules that cover it now, and didn't in the backup."""
    rules = {tag: load_rules(written) for tag, written in db.execute(select(tags.c.id, tags.c.rules))}
    now = {row.id: row.tag for row in db.execute(select(chunks.c.id, chunks.c.tag))}
    found: defaultdict[int, dict[int, Rules]] = defaultdict(dict)
    for chunk, version, tag in saved.execute(select(chunks.c.id, chunks.c.version, chunks.c.tag)):
        if now.get(chunk, tag) != tag:
            found[version][chunk] = tuple(
                rule._replace(origin=ORIGIN) for rule in rules[now[chunk]] if rule not in rules[tag]
            )
    return found


def _narrow(db: Connection, version: int, by_chunk: dict[int, Rules]) -> None:
    """What covers the whole version goes into its guard, which the next indexing run replaces."""
    marks = {
        chunk: load_rules(written)
        for chunk, written in db.execute(select(chunks.c.id, chunks.c.marks).filter_by(version=version))
    }
    whole = tuple(
        rule for rule in next(iter(by_chunk.values())) if all(rule in by_chunk.get(chunk, ()) for chunk in marks)
    )
    guard = load_rules(db.scalars(select(versions.c.guard).filter_by(id=version)).one())
    db.execute(versions.update().filter_by(id=version).values(guard=dump_rules(guard + whole)))
    for chunk, added in by_chunk.items():
        if own := tuple(rule for rule in added if rule not in whole):
            db.execute(chunks.update().filter_by(id=chunk).values(marks=dump_rules(marks[chunk] + own)))
