"""A second opinion on conflicts, from the language model. It only fills the administrator's queue."""

from collections import Counter
from collections.abc import Callable, Sequence

from sourcegate.acl.rules import Caller, level_of, place_refusal
from sourcegate.api import review as models
from sourcegate.api.errors import Invalid
from sourcegate.api.fields import LEVELS
from sourcegate.api.principals import EVERYONE
from sourcegate.catalog import chunks, dates, findings, opinions, tags
from sourcegate.catalog.database import Connection
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import Chunk
from sourcegate.gateway.admin.conflicts import Conflicts, keys_of
from sourcegate.identity.caller import Obstacles


class Judging(Conflicts):
    def conflict_judge(self, request: models.Judge) -> models.Judged:
        from sourcegate.generation.judge import disagree

        if (llm := self._llm()) is None:
            raise Invalid("No language model is set. Set SOURCEGATE_LLM_URL and SOURCEGATE_LLM_MODEL.")
        name, ceiling = (
            llm.endpoint.model,
            min(map(LEVELS.index, (llm.endpoint.ceiling, self._identity.ceiling or LEVELS[-1]))),
        )
        likely, said = iter(self._unread(name, ceiling)), Counter[bool | None]()
        with self._upkeep.progress("Judging") as progress:
            while said.total() < request.pairs and (pair := next(likely, None)):
                # A run is long, and either side may have been closed since it began.
                if sides := self._may_leave(pair, ceiling):
                    said[opinion := disagree(llm, sides)] += 1
                    if opinion is not None:
                        with self._catalog.write_unordered() as db:
                            opinions.add(db, self._tenant, name, keys_of(pair), opinion)
                    progress(said.total(), request.pairs)
        counts = {"read": said.total(), "queued": said[True], "unclear": said[None], "left": sum(1 for _ in likely)}
        return models.Judged.model_validate(vars(self._listed_after("conflict_judge", **counts)) | counts)

    def _unread(self, llm: str, ceiling: int) -> list[Sequence[chunks.Keyed]]:
        """Likely pairs that this model has not read, and that the detector and the administrators have passed over."""
        from sourcegate.search.survey import likely_pairs

        known = {keys_of(one.sides) for one in self._scan("conflict_scan")[0] if one.kind != findings.JUDGED}
        with self._catalog.read() as db:
            served, model = chunks.in_force(db, self._tenant, dates.now()), self._catalog.current_model(db)
            is_open = self._open_tags(db, {one.tag for one in served}, ceiling)
            known |= opinions.given(db, self._tenant, llm) | set(opinions.disagreeing(db, self._tenant))
            likely = likely_pairs(
                db, [one for one in served if is_open(one.tag)], model, self._upkeep.models.scale(model)
            )
        return [pair for pair in likely if keys_of(pair) not in known]

    def _open_tags(self, db: Connection, wanted: set[int], ceiling: int) -> Callable[[int], bool]:
        """Within the ceiling, and not closed to all, as what has failed or is withheld is."""
        now = dates.now()
        return {
            tag
            for tag, rules in tags.rules_of(db, wanted).items()
            if level_of(rules, now) <= ceiling
            if not any(rule.applies(now) and (rule.allow == () or EVERYONE in rule.deny) for rule in rules)
        }.__contains__

    def _may_leave(self, pair: Sequence[chunks.Keyed], ceiling: int) -> list[Chunk]:
        """Both sides, or neither."""
        with self._catalog.read() as db:
            served = chunks.in_force_with_keys(db, self._tenant, dates.now(), keys_of(pair))
            sides = [one for one in served if one.id in (pair[0].id, pair[1].id)]
            is_open = self._open_tags(db, {one.tag for one in sides}, ceiling)
            anyone = Obstacles(self._people(db)).before(Caller(frozenset([EVERYONE]), frozenset([EVERYONE])))
        # One that addresses a model could dictate its answer.
        passing = [one for one in sides if is_open(one.tag) and not one.instruction_like]
        passing = [one for one in passing if place_refusal(places_of(one), anyone) is None]
        differ = len({one.document for one in passing}) == len({one.text for one in passing}) == 2
        return passing if differ else []
