"""Single passages: those that read like instructions, and those that an administrator withholds from everyone."""

from collections.abc import Iterator
from contextlib import contextmanager

from sourcegate.acl.rules import in_words
from sourcegate.api import citations
from sourcegate.api import review as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.catalog import chunks, dates, rulings, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.lifecycle.coverage import covering
from sourcegate.catalog.lifecycle.timeline import current, in_force
from sourcegate.catalog.lifecycle.withholding import flag_key
from sourcegate.catalog.rows import Chunk
from sourcegate.catalog.transaction import Transaction
from sourcegate.gateway.admin.part import Part


class Passages(Part):
    def flagged(self, request: models.ListFlagged) -> models.Flagged:
        with self._catalog.read() as db:
            total, page, found = self._listed(db, "cleared" if request.dismissed else "flagged", request)
        return models.Flagged(passages=[self._quote(one) for one in found], total=total, page=page)

    def withheld(self, request: models.Paged) -> models.Withheld:
        now = dates.now()
        with self._catalog.read() as db:
            total, page, found = self._listed(db, "withheld", request)
            since = rulings.times(db, self._tenant, "withheld", {one.vector for one in found})
            own = versions.with_ids(db, {one.version for one in found})
            access = {one.id: one for ones in chunks.access_of(db, own, False).values() for one in ones}
            people, shown = self._people(db), []
            for one in found:
                rules = covering(own[one.version], (), access[one.id]._replace(withheld=False))
                shown.append(
                    models.WithheldPassage(
                        **vars(self._quote(one)),
                        since=self._time(since.get(one.vector)),
                        in_force=in_force(one.starts, one.ends, now),
                        readers=in_words(tuple(rule for rule in rules if rule.applies(now)), people.name_of),
                    )
                )
        return models.Withheld(passages=shown, total=total, page=page)

    def passage_withhold(self, request: models.OnePassage) -> Done:
        with self._ruling("passage_withhold", request) as (transaction, cited):
            db, keys = transaction.db, {chunk.vector for chunk in cited}
            before, new = rulings.withheld_ids(db), keys - rulings.of_tenant(db, self._tenant).withheld.keys()
            rulings.add(db, self._tenant, "withheld", new, transaction.revision, transaction.now)
        with self._catalog.read() as db:
            reached = chunks.briefs(db, self._tenant, rulings.withheld_ids(db) - before)
        own = {chunk.id for chunk in cited}
        others = sum(in_force(one.starts, one.ends, transaction.now) for one in reached if one.id not in own)
        notes = [f"{others} more passages in force repeat it, or stand under its header, and are withheld too."]
        return Done(changed=bool(new), notes=notes * bool(others), receipt=transaction.receipt)

    def passage_release(self, request: models.OnePassage) -> Done:
        with self._ruling("passage_release", request) as (transaction, cited):
            db = transaction.db
            withheld = rulings.withheld_ids(db)
            keys = {chunk.vector for chunk in cited if chunk.id in withheld}
            rulings.remove(db, self._tenant, "withheld", keys)
            rulings.add(db, self._tenant, "released", keys, transaction.revision, transaction.now)
            transaction.released.update(rulings.holders(db, keys).values())
        return Done(changed=bool(keys), receipt=transaction.receipt)

    def flag_dismiss(self, request: models.OnePassage) -> Done:
        with self._ruling("flag_dismiss", request) as (transaction, cited):
            db = transaction.db
            keys = {flag_key(chunk.vector, chunk.caption) for chunk in cited if chunk.instruction_like}
            if not keys and not rulings.times(db, self._tenant, "cleared", _flag_keys(cited)):
                raise Invalid(f'"{request.citation}" is not flagged. `sourcegate flagged` lists those that are.')
            rulings.add(db, self._tenant, "cleared", keys, transaction.revision, transaction.now)
        return Done(changed=bool(keys), receipt=transaction.receipt)

    def flag_reopen(self, request: models.OnePassage) -> Done:
        with self._ruling("flag_reopen", request) as (transaction, cited):
            keys = rulings.times(transaction.db, self._tenant, "cleared", _flag_keys(cited))
            rulings.remove(transaction.db, self._tenant, "cleared", keys)
        return Done(changed=bool(keys), receipt=transaction.receipt)

    @contextmanager
    def _ruling(self, action: str, request: models.OnePassage) -> Iterator[tuple[Transaction, list[Chunk]]]:
        """Afterwards, every document that has the passage is judged by the rulings as they then are."""
        with self._indexer(action).transaction(citation=request.citation) as transaction:
            if not (cited := self._cited(transaction.db, request.citation)):
                raise NotFound(f'"{request.citation}" cites no passage. Copy the citation from a search or a list.')
            yield transaction, cited
            transaction.afresh = True
            transaction.review(rulings.holders(transaction.db, {chunk.vector for chunk in cited}).values())
            transaction.named.add(cited[0].document)

    def _cited(self, db: Connection, typed: str) -> list[Chunk]:
        """The chunks that it spans, in the version in force if that has them; or none."""
        cited, now = citations.parse(typed.strip()), dates.now()
        holders = [
            *chunks.cited(db, self._tenant, cited.code),
            *chunks.cited_before_a_move(db, self._tenant, cited.code),
        ]
        ids = [current(holders, now).id] if holders else []
        # A draft's flags are listed too, and an earlier reading's citations still open.
        for first in chunks.read(db, self._tenant, ids) or chunks.cited_unpublished(db, self._tenant, cited.code):
            return sorted(chunks.beside(db, [(first, first.position, first.position + cited.chunks - 1)]))
        return []

    def _listed(self, db: Connection, which: rulings.Listed, request: models.Paged) -> tuple[int, int, list[Chunk]]:
        ids = rulings.listed_chunks(db, self._tenant, which, dates.now())
        page, offset = request.within(len(ids))
        wanted = ids[offset:][: request.limit]
        found = {chunk.id: chunk for chunk in chunks.logged(db, wanted)}
        return len(ids), page, [found[chunk] for chunk in wanted]

    def _quote(self, chunk: Chunk, span: tuple[int, int] | None = None) -> models.Quote:
        start, end = span or (0, len(chunk.text))
        text = chunk.text[start:end] if self._identity.role == "owner" else None
        return models.Quote.model_validate(chunk._asdict() | {"text": text, "span": (start, end)})


def _flag_keys(cited: list[Chunk]) -> set[str]:
    return {flag_key(chunk.vector, chunk.caption) for chunk in cited}
