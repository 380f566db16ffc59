"""Parsing, embedding and storing new text, a few whole documents to a transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.api.report import Move, Report, problem
from sourcegate.catalog import scans, store, versions, writes
from sourcegate.catalog.lifecycle.events import Failed, Mended, Moved
from sourcegate.catalog.lifecycle.timeline import key_of, order
from sourcegate.catalog.rows import Version
from sourcegate.catalog.transaction import Transaction
from sourcegate.indexing.embedding import BATCH, embed
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.moves.blocks import Arrivals
from sourcegate.indexing.moves.recognise import Moves
from sourcegate.indexing.rules.declare import earlier_paths, is_revision
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps import clashes
from sourcegate.indexing.steps.access import closings
from sourcegate.indexing.steps.parse import Parsed, analysed, parsed, wording_sha256
from sourcegate.indexing.steps.plan import Plan, Step
from sourcegate.indexing.steps.rereading import is_as_stored
from sourcegate.text.formats.kinds import IMAGES
from sourcegate.text.formats.printed.naming import page_list
from sourcegate.text.formats.scans import INSTALL, NoText, is_installed

T = TypeVar("T")
Ready = list[tuple[Step, Parsed]]

LARGEST_BATCH = 50 * BATCH
"""In chunks. Up to this, one document's versions land together, and its timeline is worked out once."""
ERASED = "it was erased, and stays out while its source holds the same text"


class Publishing:
    def __init__(self, indexer: Indexer, plan: Plan, report: Report) -> None:
        self._indexer, self._plan, self._report = indexer, plan, report
        self.kept_out: set[str] = set()
        """The hashes of the erased texts that the source still holds."""

    def run(self, rules: RuleSet, published: int) -> None:
        """`published` is the store's revision when the source's last run finished publishing."""
        indexer, plan = self._indexer, self._plan
        steps = [
            step for step in plan.steps if (not step.stored or step.is_to_reread) and step.name not in plan.failures
        ]
        if not steps:
            return
        self._moves = Moves(indexer.catalog, indexer.tenant, plan, rules, published)
        self._arrivals = Arrivals(indexer, plan, self._moves.origins.values())
        # What has moved goes first, so that a renamed folder is blocked before any new file lands in it.
        places = {step.version.document: 0 for step in steps if self._has_origin(step)}
        places = {name: at for at, name in enumerate(places | {step.version.document: 0 for step in steps})}
        steps.sort(key=lambda step: places[step.version.document])
        self._done, self._total = 0, sum(step.item.entry.size for step in steps)
        for batch in _ahead(_batched(parsed(indexer.tenant, plan, steps, _Scans(indexer)))):
            for step, error in batch:
                if isinstance(error, NoText) and plan.listing.whole and not plan.held(step.version.path):
                    plan.listing.ordinary[step.version.path] = "images"
                elif isinstance(error, Invalid):
                    self._report.unchanged -= bool(step.stored and not step.amends)
                    plan.fail(step.item, error)
            if events := closings(plan, {step.version.path for step, _ in batch} & plan.closed):
                with indexer.transaction(source=plan.source) as transaction:
                    transaction.happen(*events)
            size = sum(step.item.entry.size for step, _ in batch)
            self._publish(self._differing([(step, text) for step, text in batch if isinstance(text, Parsed)]), size)
            self._done += size
            indexer.progress(self._done, self._total)

    def _differing(self, ready: Ready) -> Ready:
        """Of those that were only read again, the ones that came out as they are stored just get the new extractor."""
        if not any(step.stored for step, _ in ready):
            return ready
        with self._indexer.catalog.write(self._indexer.tenant) as db:
            same = {step.stored.id: text for step, text in ready if step.stored and is_as_stored(db, step.stored, text)}
            writes.save_extractors(db, {version: text.version.extractor for version, text in same.items()})
        for step, text in ready:
            if step.stored and step.stored.id in same:
                self._name_gaps(step, text)
        return [(step, text) for step, text in ready if not (step.stored and step.stored.id in same)]

    def _has_origin(self, step: Step) -> bool:
        return step.version.path in self._moves.origins or step.version.path in self._arrivals.twins

    def _publish(self, ready: Ready, size: int) -> None:
        indexer, catalog = self._indexer, self._indexer.catalog
        with catalog.read() as db:
            before = store.state(db)
            erased = versions.removed_heads(db, indexer.tenant, "erased")
            own = [old for old in erased if old.source == self._plan.source]
        kept_out, by_file = {old.body_sha256 for old in own}, {old.file_sha256: old.body_sha256 for old in own}
        skipped = set()
        for step, text in ready if kept_out else ():
            # Store format 0001 knew an erased text by its exact hash, and another extractor reads a file otherwise.
            hashes = wording_sha256(text.text), text.version.body_sha256, by_file.get(step.version.file_sha256)
            if known := kept_out.intersection(hashes):
                self.kept_out |= known
                skipped.add(step.name)
                self._report.skipped.append(problem(step.name, ERASED))
                if step.version.path.lower().endswith((".pdf", *IMAGES)):  # Reading it has kept its pages once more.
                    with catalog.write(self._indexer.tenant) as db:
                        scans.clear(db, indexer.tenant)
        if not (ready := [(step, text) for step, text in ready if step.name not in skipped]):
            return
        inputs = {key: words for _, text in ready for key, words in text.inputs.items()}
        with ThreadPoolExecutor(1) as pool:  # The encoder needs no statements, so it doesn't wait for them.
            whole = pool.submit(lambda: [(step, analysed(text)) for step, text in ready])
            for embedded, share in embed(catalog, before.model, indexer.encoder, inputs):
                self._report.chunks_embedded += embedded
                indexer.progress(self._done + int(share * size), self._total)
        try:
            with indexer.transaction(source=self._plan.source) as transaction:
                now = store.state(transaction.db)
                if now.model != before.model:
                    raise Unavailable("The store changed its model during this run. Index again.")
                if now.purged != before.purged:
                    raise _Overtaken
                landed = self._land(transaction, whole.result())
        except _Overtaken:
            return self._publish(ready, size)
        self._tell(landed)

    def _land(self, transaction: Transaction, ready: Ready) -> Ready:
        plan = self._plan
        # Another source may have taken an id since the plan was made.
        taken = clashes.taken(transaction.db, transaction.tenant, [(step.name, step.version) for step, _ in ready])
        by_path = defaultdict(list)
        for step, text in ready:
            if step.name in taken:
                plan.fail(step.item, taken[step.name])
            else:
                by_path[step.version.path].append(text)
                if step.item.entry.key:
                    transaction.keys[step.version.document] = step.item.entry.key
        pairs = []
        for path, texts in by_path.items():
            if is_revision(texts[0].version):
                texts.reverse()  # They are planned newest first.
            new = texts[-1].version
            events, origin = self._moves.events(texts)
            editions = [transaction.add(text.version, text.text, text.chunks) for text in texts]
            outcome = Failed if path in plan.closed else Mended
            transaction.happen(*events, *plan.events(editions))
            transaction.happen(outcome(new.document, new.location))
            transaction.granted.update(edition.id for edition in editions if not plan.listing.whole)
            transaction.granted.update(_reverts(plan.stored.get(path, ()), editions))
            pairs += [(origin, new)] if origin else []
            # A file may have passed through a blocked folder between two runs.
            passed = {earlier for text in texts for earlier in earlier_paths(text.version.entry_access)}
            passed -= {earlier for old in plan.stored.get(path, ()) for earlier in earlier_paths(old.entry_access)}
            pairs += [(new._replace(path=then, document=f"{new.source}/{then}"), new) for then in sorted(passed)]
            if path not in self._moves.origins:
                pairs += [(old, text.version) for text in texts for old in self._arrivals.origins(text)]
            self._report.moved += [
                Move(path=path, former=event.old.path, certain=event.certain)
                for event in events
                if isinstance(event, Moved)
            ]
        if pairs:
            self._arrivals.follow(transaction, pairs)
        return [(step, text) for step, text in ready if step.name not in taken]

    def _tell(self, landed: Ready) -> None:
        report, plan = self._report, self._plan
        held = {path: {key_of(old) for old in plan.held(path)} for path in {step.version.path for step, _ in landed}}
        for step, text in landed:
            path = step.version.path
            replaces = key_of(step.version) in held[path] or (
                plan.listing.whole and bool(held[path] if is_revision(step.version) else held[path] - plan.listed[path])
            )
            report.read_again += step.stored is not None
            report.unchanged -= step.stored is not None and not step.amends
            report.updated += replaces and not step.amends
            report.added += not replaces
            report.flagged += [
                problem(step.name, f"the passage {chunk.citation} reads like an instruction to a model")
                for chunk in text.chunks
                if chunk.instruction_like
            ]
            self._name_gaps(step, text)

    def _name_gaps(self, step: Step, text: Parsed) -> None:
        gaps = [*([_unread(text.unread)] if text.unread else []), *text.left_out]
        self._report.skipped += (problem(step.name, gap) for gap in gaps)


def _reverts(stored: Sequence[Version], editions: Sequence[Version]) -> Iterator[int]:
    """A commit that goes back to earlier text is an edit, and not that text under a new name with its old restrictions.

    Text that a force-push has taken away keeps them, however it comes back.
    """
    held = [old for old in stored if old.standing and is_revision(old)]
    known, taken_away = {old.label for old in held}, {old.body_sha256 for old in stored if old.removed == "withdrawn"}
    for before, new in pairwise([max(held, key=order), *editions] if held else ()):
        if new.label not in known and new.body_sha256 not in (before.body_sha256, *taken_away):
            yield new.id


class _Scans:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer

    def recall(self, key: str) -> str | None:
        with self._indexer.catalog.read() as db:
            return scans.find(db, self._indexer.tenant, key)

    def keep(self, key: str, text: str) -> None:
        with self._indexer.catalog.write(self._indexer.tenant) as db:
            scans.add(db, self._indexer.tenant, key, text)

    def progress(self, done: int, total: int) -> None:
        self._indexer.scanning(done, total)


class _Overtaken(Exception):
    """An erasure has come between embedding and storing, and may have taken a vector or be of this very text."""


def _batched(prepared: Iterator[tuple[Step, Parsed | Invalid]]) -> Iterator[list[tuple[Step, Parsed | Invalid]]]:
    batch: list[tuple[Step, Parsed | Invalid]] = []
    size = 0
    for step, text in prepared:
        if batch and size >= (LARGEST_BATCH if batch[-1][0].version.document == step.version.document else BATCH):
            yield batch
            batch, size = [], 0
        batch.append((step, text))
        size += len(text.chunks) if isinstance(text, Parsed) else 0
    if batch:
        yield batch


def _unread(pages: Sequence[int]) -> str:
    step = "Scan it again, more sharply" if is_installed() else INSTALL
    return f"there is no readable text layer on {page_list(pages)}; the rest is indexed. {step}"


def _ahead(lists: Iterator[list[T]]) -> Iterator[list[T]]:
    """Parses the next batch while this one is embedded, and no further ahead, so that memory stays flat."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(lists, []))
        while batch := coming.result():
            coming = pool.submit(lambda: next(lists, []))
            yield batch
