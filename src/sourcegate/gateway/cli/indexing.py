"""`sourcegate index`: the run itself happens in this process, so that it never slows the one that serves."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from sourcegate.errors import SourcegateError, sentence
from sourcegate.gateway.admin import Admin
from sourcegate.gateway.cli.show import show
from sourcegate.gateway.cli.terminal import complain
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.models.admin import Reconcile
from sourcegate.gateway.operations import ask_owner, perform
from sourcegate.gateway.store import Store
from sourcegate.indexing.report import Report
from sourcegate.indexing.source import Source, index_source
from sourcegate.settings import CATALOG_FILE

BAR = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed} gone, {remaining} left"


def index(store: Store, identity: Identity, args: Namespace, allow: Sequence[str]) -> int:
    def load() -> Source:
        return Source.at(Path(args.path), args.source, Path(args.rules) if args.rules else None, allow)

    source = load()
    if args.watch:
        return _watch(store, identity, args, source, load)
    with ExitStack() as stack:
        if args.dry_run and not (store.folder / CATALOG_FILE).exists():
            empty = store.settings.model_copy(update={"store": Path(stack.enter_context(TemporaryDirectory()))})
            store = stack.enter_context(closing(Store(empty, create=True)))
        report = sync(store, identity, source, args.dry_run, args.force)
    show(report, args.json)
    return 1 if report.failed else 0


def _watch(store: Store, identity: Identity, args: Namespace, first: Source, load: Callable[[], Source]) -> int:
    """Runs until it is stopped. A run that fails is reported once, and tried again at the next change."""
    from sourcegate.indexing.watch import changes

    force, said = args.force, None
    for _ in changes(first, store.folder):
        try:
            report = sync(store, identity, load(), force=force)
            if report.added or report.updated or report.withdrawn or said != repr(report.failed):
                show(report, args.json)
                sys.stdout.flush()
            said = repr(report.failed)
        except SourcegateError as error:
            if said != str(error):
                complain(sentence(error))
            said = str(error)
        force = False
    return 0


def sync(store: Store, identity: Identity, source: Source, dry_run: bool = False, force: bool = False) -> Report:
    changes = 0

    def committed() -> None:
        # A search would catch the index up by itself. Doing it now keeps that cost from the search.
        nonlocal changes
        changes += 1
        ask_owner(store, identity, "reindex", Reconcile())

    # Off a terminal the bar still shows, rarely, since a long silent run looks hung.
    with tqdm(
        desc="Indexing",
        bar_format=BAR,
        delay=2,
        leave=False,
        smoothing=0.05,
        mininterval=1 if sys.stderr.isatty() else 15,
    ) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        indexer = replace(Admin(store, identity).indexer("index"), committed=committed, progress=progress)
        report = index_source(indexer, source, dry_run, force)
    if changes:
        perform(store, identity, "reindex", Reconcile())
    return report
