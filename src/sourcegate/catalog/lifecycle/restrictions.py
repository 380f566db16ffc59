"""What the rules and marks of a later version ask of the text of earlier ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sourcegate.acl.rules import Rule, condition
from sourcegate.api.principals import EVERYONE, fold
from sourcegate.catalog.encoding import as_rules, load, load_rules
from sourcegate.catalog.rows import ChunkAccess, Version

SHORTEST_TELLING_LINE = 10
"""In bytes, without white space."""
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|(?<=[。！？；])")
_NUMBERING = re.compile(r"^(?:\d[\d.]*+\)?|\(?[一二三四五六七八九十]++[、)]|第\w{1,6}?[章节節条條])\s*+(?=\w)")

ByCondition = dict[Rule, Rule]


@lru_cache(maxsize=4096)
def conditions(stored: str) -> frozenset[Rule]:
    return frozenset(map(condition, load_rules(stored)))


def conditions_of(version: Version) -> frozenset[Rule]:
    return conditions(version.rules) | conditions(version.path_rules)


def lines_of(text: str) -> set[str]:
    """Text is compared by line, because the same paragraphs can be chunked differently in another version."""
    return {line for written in text.splitlines() if (line := " ".join(written.split()))}


class Restrictions:
    """Versions are added newest first, so of two equal rules the one that starts sooner is kept."""

    def __init__(self) -> None:
        self._own: ByCondition = {}
        self._of_paths: ByCondition = {}
        self._by_headings: defaultdict[tuple[str, ...], ByCondition] = defaultdict(dict)
        self._by_line: defaultdict[str, ByCondition] = defaultdict(dict)

    def add(self, version: Version, chunks: Sequence[ChunkAccess], since: int | None = None) -> None:
        name = " ".join(filter(None, ("a later version", version.label or version.valid_from)))

        def note(among: ByCondition, rules: Sequence[Rule]) -> None:
            for rule in rules:
                known = among.get(key := condition(rule))
                if known is None or known.since is not None:
                    among[key] = rule._replace(origin=f"{rule.origin}, in {name}", since=since)

        of_path = conditions(version.path_rules)
        note(self._of_paths, load_rules(version.path_rules))
        note(self._own, [rule for rule in load_rules(version.rules) if condition(rule) not in of_path])
        if version.marks == "[]" or not chunks:
            return
        # A mark over all of a version is a rule of that version, whatever its title has become.
        everywhere = frozenset.intersection(*(conditions(chunk.marks) for chunk in chunks))
        sole_title = len({tuple(load(chunk.headings)[:1]) for chunk in chunks}) == 1
        for headings, rules in load(version.marks):
            if len(headings) == 1 and sole_title:
                note(self._own, [rule for rule in as_rules(rules) if condition(rule) in everywhere])
            for path in _spellings(headings):
                note(self._by_headings[path], as_rules(rules))
        for chunk in chunks:
            for line in telling(chunk.text) if chunk.marks != "[]" else ():
                note(self._by_line[line], load_rules(chunk.marks))

    def over_version(self, version: Version) -> ByCondition:
        """Without those that it is under anyway. A rule of both paths is lifted from both when it is widened."""
        own, of_path = conditions(version.rules), conditions(version.path_rules)
        found = {key: rule for key, rule in self._of_paths.items() if key not in own and key not in of_path}
        for key, rule in self._own.items():
            if key not in own:
                keep_sooner(found, key, rule)
        level = max((rule.level for rule in own), default=0)
        return {
            key: rule
            for key, rule in found.items()
            if key.deny or key.level > level or (key.allow is not None and EVERYONE not in key.allow)
        }

    def over_chunk(self, chunk: ChunkAccess) -> Iterator[tuple[Rule, Rule]]:
        """The marks on a section with the same headings, or with a line or a sentence of the same text."""
        if self._by_headings:
            paths = [path[:depth] for path in _spellings(load(chunk.headings)) for depth in range(1, len(path) + 1)]
            marked = [*map(self._by_headings.get, paths), *map(self._by_line.get, sorted(telling(chunk.text)))]
            own = conditions(chunk.marks)
            yield from ((key, rule) for rules in marked if rules for key, rule in rules.items() if key not in own)


def keep_sooner(found: ByCondition, key: Rule, rule: Rule) -> None:
    if key not in found or (rule.since or 0) <= (found[key].since or 0):
        found[key] = rule


def _spellings(headings: list[str]) -> list[tuple[str, ...]]:
    """A title or a number that is added or changed must not part a section from its older selves."""
    path = tuple(_NUMBERING.sub("", fold(heading)) for heading in headings)
    return [spelling for spelling in (path, path[1:]) if spelling]


def telling(text: str) -> set[str]:
    """Its lines, and its sentences however they are wrapped."""
    sentences = (one for block in text.split("\n\n") for one in _SENTENCE_END.split(block))
    lines = {"".join(line.split()) for line in (*text.splitlines(), *sentences)}
    long = {line for line in lines if len(line.encode()) >= SHORTEST_TELLING_LINE and any(map(str.isalnum, line))}
    return long | {text}
