"""Opening a store's catalog: making it, refusing it, or upgrading it."""

import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzlocal import get_localzone_name

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.catalog import chunks, store, versions
from sourcegate.catalog.backends import Postgres, Sqlite
from sourcegate.catalog.database import RESTORE, Catalog, Damaged
from sourcegate.gateway.running.journal import Journal
from sourcegate.identity.identity import Identity
from sourcegate.settings import CATALOG_FILE, DEFAULT_MODEL, Settings


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(0o700)
    except OSError as error:
        raise Unavailable(f"{folder} can't hold a store ({error.strerror}). Pass another --store.") from None


def open_catalog(settings: Settings, folder: Path, key_file: Path, restoring: bool = False) -> Catalog:
    """`restoring` accepts that the catalog is gone."""

    def refuse_if_lost() -> None:
        # A key that was named may have been handed out ahead of the first worker's start.
        if key_file.exists() and not restoring and not (settings.log_key_file and settings.database_url):
            raise Damaged(
                f"The catalog is empty or gone, yet {key_file} has signed its log, so its blocks and revocations "
                f"would be lost. {RESTORE} To start anew, use another folder."
            )

    def before_making() -> None:
        refuse_if_lost()
        if model not in (None, DEFAULT_MODEL) and not restoring:  # A store keeps its model, so a mistake makes none.
            from sourcegate.retrieval.prepared import ready

            ready("encoder", str(model), settings.cache)

    model, zone, url, file = settings.model, settings.timezone, settings.database_url, folder / CATALOG_FILE
    make_folder(folder)
    try:
        if not url and not (file.exists() and file.stat().st_size):
            refuse_if_lost()  # Before SQLite throws away a write-ahead log that lies beside it.
        backend = Postgres(url.get_secret_value()) if url else Sqlite(file)
        catalog = Catalog(backend, model or DEFAULT_MODEL, lambda: zone.key if zone else _own_zone(), before_making)
    except OSError as error:
        raise Unavailable(f"{folder} can't hold a store ({error.strerror}). Pass another --store.") from None
    for name, wanted, recorded in (("model", model, catalog.model), ("timezone", zone and zone.key, catalog.zone.key)):
        if wanted not in (None, recorded):
            raise Invalid(
                f"This store's {name} is {recorded}, not {wanted}. Unset SOURCEGATE_{name.upper()}, or use a new store."
                + " `sourcegate reindex --model` changes it." * (name == "model")
            )
    if catalog.upgrading:
        _upgrade(catalog, Journal(lambda: catalog, key_file))
    if catalog.unanalysed:
        _analyse(catalog)
    return catalog


def _own_zone() -> str:
    """A zone such as TZ=CST-8 has no name, and the machine's files may then name another."""
    try:
        name = get_localzone_name() or "UTC"
        offset = datetime.now(ZoneInfo(name)).utcoffset()
    except (ZoneInfoNotFoundError, ValueError):
        offset = None
    if offset is None or offset.total_seconds() != time.localtime().tm_gmtoff:
        raise Invalid(
            f"This machine's time zone ({time.strftime('%Z, %z')}) has no name that a store can keep. "
            "Set SOURCEGATE_TIMEZONE, such as Asia/Shanghai."
        )
    return name


def _upgrade(catalog: Catalog, journal: Journal) -> None:
    """Every process that opens the store comes through here, so none serves it half done."""
    from sourcegate.catalog.transaction import Transaction
    from sourcegate.indexing.upgrade import upgrade
    from sourcegate.provenance.log import new_receipt

    with catalog.write() as db:
        for tenant in versions.tenants(db) if store.state(db).upgrading else ():
            upgrade(transaction := Transaction(db, tenant, catalog.zone, new_receipt()))
            if any(transaction.detail.values()):
                owner = Identity(tenant, "upgrade", "owner")
                journal.record_change(db, owner, "upgrade", transaction.detail, transaction.receipt)
        store.mark_upgraded(db)


def _analyse(catalog: Catalog) -> None:
    """In short transactions, so that a revocation can land meanwhile. A search analyses what is not done yet."""
    from sourcegate.conflicts import analyse

    last = 0
    while True:
        with catalog.write() as db:
            if not (found := chunks.texts_after(db, last, 500)):
                return store.mark_analysed(db)
            chunks.save_statements(db, {chunk: analyse(text, header) for chunk, text, header in found})
        last = found[-1][0]
