"""The glossary: the words that people use for what the documents call something else."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from sourcegate.api import admin as models
from sourcegate.api.errors import NotFound, TooLarge
from sourcegate.catalog import glossary
from sourcegate.catalog.database import Connection
from sourcegate.gateway.admin.part import Part
from sourcegate.text.scripts import folded


class Glossary(Part):
    def glossary_add(self, request: models.GlossaryEntry) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            known = self._meanings(db).get(folded(request.term), [])
            return self._define(db, "glossary_add", {request.term: [*known, *request.meanings]})

    def glossary_load(self, request: models.GlossaryEntries) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            return self._define(db, "glossary_load", request.glossary)

    def glossary_remove(self, request: models.GlossaryTerm) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            if not glossary.remove(db, self._tenant, [request.term]):
                raise NotFound(f'The glossary has no term "{request.term}". `sourcegate glossary list` shows them.')
            receipt = self._journal.record_change(db, self._identity, "glossary_remove", {"term": request.term})
        return models.Done(changed=True, receipt=receipt)

    def glossary_list(self, _: BaseModel) -> models.Glossary:
        with self._catalog.read() as db:
            return models.Glossary(glossary={term: rest for term, *rest in glossary.entries(db, self._tenant)})

    def _meanings(self, db: Connection) -> dict[str, list[str]]:
        return {folded(term): rest for term, *rest in glossary.entries(db, self._tenant)}

    def _define(self, db: Connection, action: str, given: Mapping[str, Sequence[str]]) -> models.Done:
        before = self._meanings(db)
        distinct = {term: list({folded(one): one for one in own}.values()) for term, own in given.items()}
        glossary.save(db, self._tenant, distinct)
        after = self._meanings(db)
        if len(after) > models.MOST_TERMS or max(map(len, after.values()), default=0) > models.MOST_MEANINGS:
            raise TooLarge(
                f"The glossary would be over its limit of {models.MOST_TERMS:,} terms, "
                f"of {models.MOST_MEANINGS} meanings each. Remove some first."
            )
        receipt = self._journal.record_change(db, self._identity, action, {"glossary": distinct})
        return models.Done(changed=before != after, receipt=receipt)
