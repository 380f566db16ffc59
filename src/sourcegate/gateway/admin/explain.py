"""Who may read a document, and why. The verdicts come from the function that decides a search's filter."""

from typing import NamedTuple

from sourcegate.acl.ordered import PERMISSIONS
from sourcegate.acl.rules import Refusal, Rule, Rules, in_words, place_refusal, refusal
from sourcegate.api.admin import BlockInfo, Cause, Check, Explanation, Origin, Readers, Verdict, VersionVerdict
from sourcegate.api.principals import EVERYONE
from sourcegate.api.syncing import duration
from sourcegate.catalog import chunks, dates, log
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load, load_rules
from sourcegate.catalog.lifecycle.coverage import closures, covering
from sourcegate.catalog.lifecycle.timeline import current, order
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import Version
from sourcegate.gateway.admin.names import MOST_NOTES, Names, doubts
from sourcegate.gateway.admin.origins import conditions, described, info_of
from sourcegate.identity import readers
from sourcegate.identity.caller import Obstacles, caller_of, why_disabled
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People

RECENT_ENTRIES = 20


def _parts(db: Connection, version: Version, closure: Rules) -> tuple[Rules, list[Rules]]:
    """The rules over all of a version's text, and each distinct set over some of it."""
    own = chunks.access_of(db, [version.id], False)[version.id]
    parts = list(dict.fromkeys(covering(version, closure, chunk) for chunk in own))
    marks = {rule for chunk in own for rule in load_rules(chunk.marks)}
    return tuple(rule for rule in parts[0] if rule not in marks and all(rule in part for part in parts)), parts


def explain(db: Connection, tenant: str, user: str, editions: list[Version], names: Names | None) -> Explanation:
    """Without `names`, it does not say whether the user is known."""
    now = dates.now()
    closed = closures(editions, now)
    judge = _Judge(db, tenant, user, now)
    verdicts = {}
    for version in sorted(editions, key=order):
        over_all, over_parts = _parts(db, version, closed.get(version.id, ()))
        whole = judge.verdict(over_all, version)
        parts = [judge.verdict(rules, version) for rules in over_parts] if whole.allowed else []
        hidden = [part for part in parts if not part.allowed]
        if parts and parts == hidden:
            whole, hidden = hidden[0], []
        verdicts[version.id] = VersionVerdict(
            **vars(whole),
            version=version.label,
            valid_from=version.valid_from,
            path=version.path,
            hidden_sections=hidden,
        )
    shown = current(editions, now)
    summary = verdicts[shown.id].model_dump(include=set(Verdict.model_fields))
    seen = names.is_known(f"user:{user}") if names else None
    claimed = ", ".join(_claimed_groups(db, tenant, user)[:MOST_NOTES]) if names else ""
    token = f"Their provider's token last stated {claimed}, which can decide otherwise than the directory does."
    return Explanation(
        **summary,
        user=user,
        document=shown.document,
        versions=list(verdicts.values()),
        seen=seen,
        suggestion=names.closest(f"user:{user}") if names and not seen else None,
        by_token=bool(claimed),
        notes=[*judge.doubts, *[token] * bool(claimed)],
    )


def _claimed_groups(db: Connection, tenant: str, user: str) -> list[str]:
    """As the last of their recent requests that had any."""
    for entry in reversed(log.selected(db, tenant, RECENT_ENTRIES, users=[user])):
        if groups := load(entry.detail).get("credential", {}).get("groups"):
            return list(groups)
    return []


def who(db: Connection, tenant: str, editions: list[Version]) -> Readers:
    now = dates.now()
    shown = current(editions, now)
    over_all, parts = _parts(db, shown, closures(editions, now).get(shown.id, ()))
    places = places_of(shown)
    obstacles = Obstacles(people := People(db, tenant, now))
    judges = [] if shown.draft else [readers.Readers(people, obstacles, rules, places) for rules in parts]
    admitted = sorted({reader for judge in judges for reader in judge.admitted()})
    words = in_words(tuple(rule for rule in over_all if rule.applies(now)), people.name_of)
    is_stale = not places.names.isdisjoint(obstacles.stale)
    blocks = sorted(block for block in obstacles.blocks if block[1] in places.names)
    over_some = tuple(rule for part in parts for rule in part if rule not in over_all)
    return Readers(
        document=shown.document,
        rule=f"nobody until a sync confirms its permissions, and then by {words}" if is_stale else words,
        everyone=EVERYONE in admitted,
        groups=[reader.removeprefix("group:") for reader in admitted if reader.startswith("group:")],
        users=[reader.removeprefix("user:") for reader in admitted if reader.startswith("user:")],
        blocked=sorted({principal for principal, _ in blocks}),
        sensitivity=shown.sensitivity,
        closed="draft" if shown.draft else "held_back" if is_stale else None,
        rules=described(over_all, now, people.name_of),
        section_rules=described(over_some, now, people.name_of),
        blocks=[BlockInfo(principal=principal, document=place) for principal, place in blocks],
        inherits=any(version.inherits for version in editions),
    )


class _Finding(NamedTuple):
    cause: Cause
    reason: str
    rule: str | None = None
    named: str | None = None


class _Judge:
    def __init__(self, db: Connection, tenant: str, user: str, now: int) -> None:
        self._now = now
        self._people = people = People(db, tenant, now)
        self._obstacles, seeds = Obstacles(people), [f"user:{user}", EVERYONE]
        self._disabled = why_disabled(people, seeds[:1])
        self._caller = caller_of(people, self._obstacles, Identity(tenant, "", "reader", user))
        self._chains = people.reach(seeds, granting=False) | people.reach(seeds)
        self.doubts = list(doubts(people, seeds[0]))

    def verdict(self, rules: Rules, version: Version) -> Verdict:
        places = places_of(version)
        refused = place_refusal(places, self._caller) or refusal(rules, self._caller, self._now)
        if self._disabled or version.draft:
            found = _Finding("disabled" if self._disabled else "draft", self._disabled or "It is a draft.")
        else:
            found = self._refused(refused) if refused else self._allowed(rules)
        checks = [
            self._check(Rule("", deny=(who,)), Origin(kind="block", text=f'the block on "{place}"', path=place))
            for who, place in sorted(self._obstacles.blocks)
            if place in places.names and who in self._caller.answers_to
        ]
        checks += map(self._check, dict.fromkeys(conditions(rules, self._now)))
        return Verdict(
            allowed=found.cause == "allowed",
            cause=found.cause,
            checks=checks,
            reason=found.reason,
            rule=found.rule,
            chain=list(self._chains.get(found.named or "", ())),
        )

    def _check(self, condition: Rule, origin: Origin | None = None) -> Check:
        caller, info = self._caller, info_of(condition, self._people.name_of)
        refused = refusal((condition,), caller, self._now)
        named = self._nearest(condition.allow or (), caller.principals)
        if denied := self._nearest(condition.deny, caller.answers_to):
            named = self._nearest(condition.unless, caller.principals) or denied
        return Check(
            **{**vars(info), "origin": origin or info.origin},
            passed=refused is None or refused.cause == "no_rule",  # A deny alone admits nobody, and refuses nobody.
            chain=list(self._chains.get(named or "", ())),
        )

    def _nearest(self, principals: tuple[str, ...], held: frozenset[str]) -> str | None:
        return min((one for one in principals if one in held), key=lambda one: len(self._chains[one]), default=None)

    def _allowed(self, rules: Rules) -> _Finding:
        met = [
            (rule, named)
            for rule in conditions(rules, self._now)
            if (named := self._nearest(rule.allow or (), self._caller.principals))
        ]
        origins = {named: rule.origin for rule, named in reversed(met)}
        reason = "; ".join(f"{self._people.name_of(named)} is allowed by {origin}" for named, origin in origins.items())
        # A file's own permissions say more than the `everyone` that they narrow.
        rule, named = next((one for one in reversed(met) if one[0].origin.startswith(PERMISSIONS)), met[0])
        return _Finding("allowed", f"{reason}.", rule.origin, named)

    def _refused(self, refused: Refusal) -> _Finding:
        origin = refused.rule.origin if refused.rule else None
        named, name_of = refused.subject, self._people.name_of
        if refused.cause == "held_back":
            age = self._obstacles.stale.get(named or "")
            cause = f"were not confirmed in the last {duration(age.max_age)}" if age else "have just been changed"
            reason = f'The permissions of "{named}" {cause}. It is closed until a sync confirms them.'
            return _Finding("held_back", reason)
        if refused.cause == "blocked":
            named = min(
                who for who, place in self._obstacles.blocks if place == refused.subject and who in self._chains
            )
            origin = f'the block on "{refused.subject}"'
        if named:
            reason = f"{name_of(named)} is denied by {origin}."
            return _Finding("blocked" if refused.cause == "blocked" else "denied", reason, origin, named)
        if not refused.rule:
            return _Finding("no_rule", "No rule allows anyone.")
        if refused.rule.allow == ():
            return _Finding("not_allowed", f"{origin} admits nobody.", origin)
        allowed = in_words((refused.rule._replace(deny=()),), name_of)
        reason = " ".join([f"{origin} allows {allowed}, and the user is none of those.", *self.doubts])
        return _Finding("not_allowed", reason, origin)
