"""What a long-running process does between requests: erase old queries, and keep its index in shape."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from sourcegate.api.errors import SourcegateError
from sourcegate.catalog.log import tenants
from sourcegate.catalog.store import state
from sourcegate.gateway.retention import apply_retention
from sourcegate.gateway.running.background import in_background
from sourcegate.gateway.store import Store
from sourcegate.indexing.retirement import retire_tags
from sourcegate.prompt.tokens import count

TICK_SECONDS = 15
RETENTION_SECONDS = 3600
_FAILED = "Maintenance failed, and will be tried again. `sourcegate status` says if the catalog is away"


def stay(store: Store, listen: Callable[[Path], AbstractContextManager[object]]) -> None:
    """Readies a long-running process: it loads what a search needs, and takes the index if that is free."""
    store.models.encoder(store.catalog.model).query("ready")
    count("ready")
    store.closing.enter_context(maintained(store))
    store.index.ownership.stay(listen)
    with store.index.ownership.attempt() as owned:
        if owned:
            store.index.open()


def maintained(store: Store) -> AbstractContextManager[None]:
    return in_background(partial(_maintain, store))


def _maintain(store: Store, stopped: threading.Event) -> None:
    retained, seen, checked = float("-inf"), None, None
    while not stopped.is_set():
        try:
            if time.monotonic() - retained > RETENTION_SECONDS:
                apply_retention(store.catalog, store.journal, store.settings.query_retention_days)
                retained = time.monotonic()
            with store.catalog.read() as db:
                revision, names = state(db).revision, tenants(db)
            # Only once writes have paused for a tick: a build in the middle of a long run would soon be stale.
            if revision == seen != checked:
                checked = revision
                for tenant in names:
                    retire_tags(store.catalog, tenant)
                if store.index.is_due():
                    _rebuild(store, stopped)
            seen = revision
        except Exception as error:
            logging.getLogger("sourcegate").warning(_FAILED, exc_info=not isinstance(error, SourcegateError))
        stopped.wait(TICK_SECONDS)


def _rebuild(store: Store, stopped: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "sourcegate", "reindex", "--if-due", "--store", str(store.folder)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if stopped.wait(1):
                process.kill()
