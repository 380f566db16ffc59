"""The one decision: may this caller read text that these rules cover?"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sourcegate.api.fields import LEVELS
from sourcegate.api.principals import EVERYONE


class Rule(NamedTuple):
    """One condition. A reader must pass every rule that covers the text."""

    origin: str
    """Where it was written, for explanations. It has no part in the decision."""
    allow: tuple[str, ...] | None = None
    """None leaves the question to other rules; an empty list admits nobody."""
    deny: tuple[str, ...] = ()
    level: int = 0
    """The sensitivity, as an index into LEVELS."""
    since: int | None = None
    until: int | None = None
    """The clock times between which it applies: a future edition's rule waits for that edition to start."""
    unless: tuple[str, ...] = ()
    """Those whom the deny passes over. With them, an ordered list of a file system is exact."""

    @property
    def named(self) -> tuple[str, ...]:
        return *(self.allow or ()), *self.deny, *self.unless

    def applies(self, now: int) -> bool:
        return (self.since is None or self.since <= now) and (self.until is None or now < self.until)


Rules = tuple[Rule, ...]


@dataclass(frozen=True)
class Caller:
    principals: frozenset[str]
    """What an `allow` may name."""
    answers_to: frozenset[str]
    """What a `deny` may name: the principals, and any that the caller might be under another spelling."""
    ceiling: int = len(LEVELS) - 1
    paths: frozenset[str] | None = None
    blocked: frozenset[str] = frozenset()
    held_back: frozenset[str] = frozenset()
    """The places whose permissions are too old, or have been tightened at the source since its last run."""


class Refusal(NamedTuple):
    cause: Literal["denied", "not_allowed", "ceiling", "no_rule", "blocked", "held_back", "outside_paths"]
    rule: Rule | None = None
    subject: str | None = None
    """The principal that is denied, or the place that is blocked."""


def refusal(rules: Rules, caller: Caller, now: int) -> Refusal | None:
    """Why the rules keep the caller out, or None if they don't."""
    refused: Refusal | None = None
    admitted = False
    for rule in rules:
        if not rule.applies(now):
            continue
        if not caller.answers_to.isdisjoint(rule.deny) and caller.principals.isdisjoint(rule.unless):
            return Refusal("denied", rule, min(caller.answers_to.intersection(rule.deny)))
        if rule.allow is not None:
            admitted = True
            if caller.principals.isdisjoint(rule.allow):
                refused = refused or Refusal("not_allowed", rule)
        if rule.level > caller.ceiling:
            refused = refused or Refusal("ceiling", rule)
    return refused if refused or admitted else Refusal("no_rule")


def level_of(rules: Rules, now: int) -> int:
    """The sensitivity of the text that they cover."""
    return max((rule.level for rule in rules if rule.applies(now)), default=0)


class Places(NamedTuple):
    """Where a version lies."""

    names: frozenset[str] = frozenset()
    self_given: frozenset[str] = frozenset()
    """Those that only its own content says it lies at. They can block it, but not bring it within a key's paths."""


def place_refusal(places: Places, caller: Caller) -> Refusal | None:
    """Why the caller is kept from a document that lies at `places`, whatever its rules say."""
    if blocked := places.names & caller.blocked:
        return Refusal("blocked", subject=min(blocked))
    if held_back := places.names & caller.held_back:
        return Refusal("held_back", subject=min(held_back))
    if caller.paths is not None and (places.names.isdisjoint(caller.paths) or places.self_given & caller.paths):
        return Refusal("outside_paths")
    return None


def ancestors(path: str) -> list[str]:
    """A path and each folder above it, outermost first. Paths match by whole segments."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def condition(rule: Rule) -> Rule:
    """What a rule asks of a reader, whoever wrote it and whenever it applies."""
    return Rule("", rule.allow, rule.deny, rule.level, unless=rule.unless)


def canonical(rules: Iterable[Rule]) -> Rules:
    """The same decision without origins or repeats, so that equal combinations share one access tag."""
    distinct = {rule._replace(origin="") for rule in rules}
    return tuple(
        sorted(
            (rule for rule in distinct if (plain := condition(rule)) == rule or plain not in distinct),
            key=repr,
        )
    )


def in_words(rules: Rules, name: Callable[[str], str] = str) -> str:
    """`name` gives a principal as people know it."""

    def any_of(principals: Iterable[str]) -> str:
        return " or ".join(map(name, principals))

    allows = dict.fromkeys(rule.allow for rule in rules if rule.allow is not None)
    if not allows or () in allows:
        return "nobody"
    # A list that admits all whom another does says nothing more.
    narrower = {allow for allow in allows if EVERYONE not in allow}
    telling = [one for one in allows if one in narrower and not any({*other} < {*one} for other in narrower)]
    denied = sorted({name(principal) for rule in rules if not rule.unless for principal in rule.deny})
    denied += dict.fromkeys(f"{any_of(rule.deny)} (unless {any_of(rule.unless)})" for rule in rules if rule.unless)
    return ", who are also ".join(map(any_of, telling or [(EVERYONE,)])) + (
        f", except {', '.join(denied)}" if denied else ""
    )


def narrowing(origin: str, stated: Mapping[str, Any]) -> Rule:
    allow = tuple(sorted(set(stated["allow"]))) if "allow" in stated else None
    return Rule(origin, allow, tuple(sorted(set(stated.get("deny", ())))))
