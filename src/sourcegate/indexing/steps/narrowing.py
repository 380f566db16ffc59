"""What changed entries ask of the text that is already stored, which holds even if they are never published."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.catalog import dates
from sourcegate.catalog.lifecycle.coverage import Pending
from sourcegate.catalog.lifecycle.events import Event, Failed, Outdated
from sourcegate.catalog.lifecycle.restrictions import conditions_of
from sourcegate.catalog.lifecycle.timeline import in_force, order
from sourcegate.catalog.lifecycle.transitions import lifecycle
from sourcegate.catalog.rows import ChunkAccess, Version
from sourcegate.catalog.versions import by_document
from sourcegate.indexing.steps.parse import body_sha256, marks_of
from sourcegate.indexing.steps.plan import Plan, Step


class Narrowing:
    def __init__(self, plan: Plan, zone: tzinfo, thorough: bool) -> None:
        """`thorough` is for a run that will parse nothing else: it also looks for marks that are badly written."""
        self._plan, self._zone, self._thorough, self._now = plan, zone, thorough, dates.now()
        self.events: list[Event] = []
        self.by_document: defaultdict[str, list[Pending]] = defaultdict(list)
        changed = [step for step in plan.steps if not step.stored]
        stored = by_document(one for own in plan.stored.values() for one in own if changed and not one.removed)
        at_path = {path: plan.documents_at(path) for path in plan.stored.keys() & (one.version.path for one in changed)}
        steps = defaultdict(list)
        for step in changed:
            for document in {step.version.document, *at_path.get(step.version.path, ())} & stored.keys():
                steps[document].append(step)
        for document, own in steps.items():
            self._narrow(stored[document], self._read(stored[document], own))

    def _read(self, before: list[Version], steps: Sequence[Step]) -> list[tuple[Version, list[ChunkAccess]]]:
        read, document, bodies = [], before[0].document, {old.file_sha256: old.body_sha256 for old in before}
        for number, step in enumerate(steps, 1):
            try:
                text = step.item.markdown() or ""
                marks, chunks = marks_of(text, self._plan.groups) if self._thorough or "<!--" in text else ("[]", [])
            except Invalid as error:
                self._plan.fail(step.item, error)
                continue
            except Unavailable as error:
                self._plan.miss(step.item, error)
                text, marks, chunks = "", "[]", []  # Its front matter has been read, and still narrows.
            digest = bodies.get(step.version.file_sha256) or body_sha256(text)
            read.append((step.version._replace(id=-number, document=document, marks=marks, body_sha256=digest), chunks))
        return read

    def _narrow(self, before: list[Version], read: list[tuple[Version, list[ChunkAccess]]]) -> None:
        """The lifecycle says which versions each would replace or follow, were it published."""
        now, document = self._now, before[0].document
        events = self._plan.events(version for version, _ in read)
        after = {one.id: one for one in lifecycle(before, *events, now=now, zone=self._zone)}
        replaced = [old for old in before if after[old.id].removed]
        if not any(one.published and in_force(one.starts, one.ends, now) for one in after.values()):
            # Text that is being drafted or dated ahead must not be served for as long as publishing fails.
            self.events += [Failed(document, old.location) for old in replaced if in_force(old.starts, old.ends, now)]
        asked_of_all = frozenset.intersection(*map(conditions_of, before))
        for version, chunks in read:
            if chunks or not conditions_of(version) <= asked_of_all:
                new = after[version.id]
                covers = {old.id for old in replaced if old.path == version.path}
                if new.published and new.starts <= now:
                    covers |= {old.id for old in before if order(after[old.id]) <= order(new)}
                self.by_document[document].append(Pending(version, chunks, covers))
                left = (old.id for old in before if old.held and not after[old.id].held and old.id in covers)
                self.events.append(Outdated(document, frozenset(left)))
