"""Rules as data, for a door to put into its own words. The catalog keeps where each was written as a phrase."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from sourcegate.acl.ordered import PERMISSIONS
from sourcegate.acl.rules import Rule, Rules
from sourcegate.api.admin import Origin, OriginKind, RuleInfo

MOST_PRINCIPALS = 20
_EARLIER = re.compile(r'(.*?), at its earlier path "(.*)"', re.DOTALL)
_INHERITS = ", which inherits from "
_KINDS: dict[OriginKind, str] = {
    "rules_file": r'the rule for "(?P<path>.*)" in (?P<file>.*)',
    "flag": "--allow",
    "source": "--permissions source",
    "record": "the record",
    "front_matter": "its front matter",
    "mark": r"the section mark on line (?P<line>\d+)",
    "share": f"{PERMISSIONS}the share",
    "folder": f"{PERMISSIONS}(?:a folder on the way|the folder (?P<path>.*))",
    "file": f"{PERMISSIONS}the file",
}


@lru_cache(4096)
def origin_of(text: str) -> Origin:
    moved = _EARLIER.fullmatch(text)
    own, *parents = (moved[1] if moved else text).split(_INHERITS)
    inherits = [origin_of(parent).path or parent for parent in parents]
    for kind, pattern in _KINDS.items():
        if found := re.fullmatch(pattern, own, re.DOTALL):
            stated = {"kind": kind, "text": text, "inherits": inherits, "earlier": moved and moved[2]}
            return Origin.model_validate(stated | found.groupdict())
    return Origin(kind="other", text=text)


def conditions(rules: Rules, now: int) -> Iterator[Rule]:
    """Those that apply, as rules that each only allow or only deny."""
    for rule in (rule for rule in rules if rule.applies(now)):
        if rule.allow is not None:
            yield Rule(rule.origin, rule.allow)
        if rule.deny:
            yield Rule(rule.origin, deny=rule.deny, unless=rule.unless)


def info_of(condition: Rule, name_of: Callable[[str], str]) -> RuleInfo:
    def named(principals: tuple[str, ...]) -> list[str]:
        # One that stands for a whole directory stays a code.
        return [one if one.startswith("directory:") else name_of(one) for one in principals[:MOST_PRINCIPALS]]

    principals = condition.allow or condition.deny
    return RuleInfo(
        origin=origin_of(condition.origin),
        effect="deny" if condition.deny else "allow",
        principals=named(principals),
        more=max(len(principals) - MOST_PRINCIPALS, 0),
        unless=named(condition.unless),
    )


def described(rules: Rules, now: int, name_of: Callable[[str], str]) -> list[RuleInfo]:
    return [info_of(one, name_of) for one in dict.fromkeys(conditions(rules, now))]
