"""Checking a tenant's whole log against its signed head."""

from sqlalchemy import Connection, select

from sourcegate.catalog.tables import entries, log_heads
from sourcegate.errors import SourcegateError
from sourcegate.provenance.log import Log, leaf, salted
from sourcegate.provenance.merkle import Tree, leaf_hash


class Tampered(SourcegateError):
    status = 409

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"The log fails verification: {finding}. Keep the store as it is, and compare it with a backup."
        )


def verify(db: Connection, log: Log, tenant: str) -> Tree:
    """The tree of a sound log. Anything else raises, so there is no answer to overlook."""
    tree = Tree()
    for entry in db.execute(select(entries).where(entries.c.tenant == tenant).order_by(entries.c.seq)).mappings():
        # 1. No entry is missing.
        if entry["seq"] != tree.size:
            raise Tampered(f"entry {tree.size} is missing")
        # 2. Each entry is the one that was hashed, in that position.
        hashed = leaf_hash(leaf(entry))
        if hashed != entry["leaf_hash"]:
            raise Tampered(f"entry {tree.size} was changed or moved")
        # 3. What lies outside the leaf is what the leaf commits to.
        for part in ("query", "detail"):
            found = None if entry[part] is None else salted(entry[f"{part}_salt"] or b"", entry[part])
            if found != entry[f"{part}_hash"]:
                raise Tampered(f"the {part} of entry {tree.size} was changed")
        tree.append(hashed)
    head = db.execute(select(log_heads).where(log_heads.c.tenant == tenant)).first()
    # 4. The log is as long as its head says.
    if (size := head.size if head else 0) != tree.size:
        raise Tampered(f"it holds {tree.size} entries, and its signed head counts {size}")
    # 5. The head was signed over exactly these entries.
    if head and (head.peaks != tree.peaks or not log.signed(db, tenant, tree, head.signature)):
        raise Tampered("its entries are not the ones that the head was signed for")
    return tree
