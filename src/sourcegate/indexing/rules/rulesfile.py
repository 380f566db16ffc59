"""The administrator's rules for a source, and what they say of one path."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator
from wcmatch import glob

from sourcegate.acl.rules import Rule, Rules, ancestors
from sourcegate.api.errors import Invalid, sentence
from sourcegate.api.fields import LEVELS, Fields, Line, Strict, as_list, validate
from sourcegate.api.principals import EVERYONE
from sourcegate.catalog.encoding import load
from sourcegate.indexing.rules.pathpattern import PathPattern
from sourcegate.sources.folder import RULES_FILE
from sourcegate.text.plaintext import read_yaml

_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX


def _relative(typed: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", typed).replace("\\", "/")).strip("/") or "."


Relative = Annotated[Line, AfterValidator(_relative)]


class PathRule(Fields):
    path: Relative
    match: Line | None = None
    inherit: bool = False


class RulesFile(Strict):
    exclude: Annotated[list[Relative], BeforeValidator(as_list)] = []
    rules: Annotated[list[PathRule], BeforeValidator(as_list)] = []


class Assigned(NamedTuple):
    """What the administrator says of one file or record, beside who may read it."""

    fields: dict[str, Any]
    id_folder: str | None
    """The folder that an id read by `match` is relative to."""


class Selector:
    """A folder, a file or a glob. It is taken literally too, since file names hold brackets."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        try:
            self._glob = glob.compile(pattern, flags=_GLOB) if glob.is_magic(pattern, flags=_GLOB) else None
        except Exception as error:  # wcmatch's limit on braces has no public class.
            raise Invalid(f'"{pattern}" is too large a pattern ({error}). Split it') from None

    @property
    def literal(self) -> bool:
        return self._glob is None

    def takes(self, path: str) -> bool:
        if path == self.pattern or self._glob is None:
            return path == self.pattern
        stem, suffix = posixpath.splitext(path)
        return self._glob.match(path) or (not suffix.islower() and self._glob.match(stem + suffix.lower()))


class _Written:
    def __init__(self, rule: PathRule, origin: str) -> None:
        self.selector = Selector(rule.path)
        self.origin = origin
        self.stated = rule.stated()
        self.inherit = self.stated.pop("inherit", False)
        del self.stated["path"]
        self.pattern = PathPattern(rule.match) if rule.match else None
        self.depth = sum(part not in (".", "**") for part in rule.path.split("/"))
        if self.inherit and "allow" not in self.stated:
            raise Invalid(f"{origin} says inherit, but has no allow to add. Give it one")


_Matching = tuple[tuple[_Written, str], ...]
"""The rules for a path, each with the part of the path that it matched."""


@dataclass(frozen=True)
class _Match:
    origin: str
    stated: Mapping[str, Any]
    least: float
    most: float
    """Its depth. That of a glob with `**` is a range, and a rule within the range ties with it."""
    inherit: bool = False
    pattern: PathPattern | None = None
    folder: str = ""
    id_folder: str | None = None


class RuleSet:
    def __init__(
        self,
        file: Path | None = None,
        allow: Sequence[str] = (),
        above: Sequence["Above"] = (),
        name: str = "",
        narrows_only: bool = False,
    ) -> None:
        """`name` is how explanations name the file, if not by its own. With `narrows_only`, it starts from everyone."""
        self.file, self.above = file, above
        self.excluded: set[str] = set()
        """The entries of `exclude` that have left something out."""
        self.permissions: Mapping[str, Rules] = {}
        """The source's own, by path, once it has been listed. A reader must pass them too."""
        self._flag = [_Match("--allow", {"allow": list(allow)}, -1, -1)] if allow else []
        if narrows_only and not allow:
            self._flag = [_Match("--permissions source", {"allow": [EVERYONE]}, -1, -1)]
        self._literal: defaultdict[str, list[_Written]] = defaultdict(list)
        self._globs: list[_Written] = []
        self._written: list[_Written] = []
        self._known: dict[tuple[_Matching, str], Rules] = {}
        self._matches: dict[str, _Matching] = {}
        self._alike: dict[_Matching, _Matching] = {}
        """The files of a folder mostly match the same rules, and then share one list of them."""
        try:
            loaded = validate(RulesFile, (read_yaml(file) or {}) if file else {})
            # As in .gitignore, a name without a slash is excluded at any depth.
            self._exclusions = [
                (pattern, Selector(p.casefold()))
                for pattern in loaded.exclude
                for p in {pattern, pattern if "/" in pattern else f"**/{pattern}"}
            ]
            for rule in loaded.rules:
                written = _Written(rule, f'the rule for "{rule.path}" in {name or (file and file.name)}')
                (self._literal[rule.path] if written.selector.literal else self._globs).append(written)
                self._written.append(written)
        except Invalid as error:
            raise Invalid(f"{file}: {sentence(error)} Nothing was changed.") from None

    def excludes(self, path: str) -> bool:
        """In any letter case, since a folder that is renamed so is still the one that was meant."""
        names = ancestors(unicodedata.normalize("NFC", path).casefold()) if self._exclusions else ()
        hit = {pattern for pattern, selector in self._exclusions if any(map(selector.takes, names))}
        self.excluded |= hit
        return bool(hit) or any(above.rules.excludes(above.path_of(path)) for above in self.above)

    def idle_exclusions(self) -> list[str]:
        """The names in `exclude` that have left nothing out. A glob is a precaution, and may well not."""
        return sorted({pattern for pattern, _ in self._exclusions if Selector(pattern).literal} - self.excluded)

    def unused(self, paths: Iterable[str]) -> list[str]:
        """The rules that match none of the paths."""
        idle = {written: None for written in self._written if written.selector.pattern != "."}
        for path in paths if idle else ():
            for written, _ in self._matching(path):
                idle.pop(written, None)
        return [written.origin for written in idle]

    def access(self, path: str, entry_access: str = "{}") -> Rules:
        """`entry_access` is what the source itself said of the entry, which is the deepest rule of all."""
        key = self._matching(path), entry_access
        if key not in self._known:
            matches = self._applying(path, load(entry_access) or None)
            if not _deciding(matches, "allow"):
                step = f'add a rule for "{posixpath.dirname(path) or "."}" to {RULES_FILE}'
                raise Invalid(
                    f"no rule says who may read it. Pass --allow group:NAME, {step}, or give a record an allow"
                )
            self._known[key] = _access(matches)
        inherited = (rule for above in self.above for rule in _access(above.rules._applying(above.path_of(path))))
        return self._known[key] + tuple(inherited) + self.permissions.get(path, ())

    def assigned(self, path: str, own: Mapping[str, Any] | None = None) -> Assigned:
        """`own` are the fields that the source gave. Only an entry without any has them read from its path."""
        matches = self._applying(path, own)
        deciding = _deciding(matches, "match") if own is None else None
        if deciding and deciding.pattern:
            read = deciding.pattern.read(path.removeprefix(f"{deciding.folder}/") if deciding.folder else path)
            depth = deciding.least - 0.5  # What the same rule states outright beats what it reads.
            matches.append(_Match(deciding.origin, read, depth, depth, id_folder=deciding.folder))
        names = {name for match in matches for name in match.stated} - {"allow", "deny", "match"}
        deciders = {name: decider for name in names if (decider := _deciding(matches, name))}
        fields = {name: decider.stated[name] for name, decider in deciders.items()}
        for above in self.above:
            if (draft := _deciding(above.rules._applying(above.path_of(path)), "draft")) and draft.stated["draft"]:
                fields["draft"] = True
        return Assigned(fields, deciders["id"].id_folder if "id" in deciders else None)

    def _applying(self, path: str, own: Mapping[str, Any] | None = None) -> list[_Match]:
        matches = self._flag + [_match(written, prefix, path) for written, prefix in self._matching(path)]
        return matches if own is None else [*matches, _Match("the record", own, float("inf"), float("inf"))]

    def _matching(self, path: str) -> _Matching:
        if self._written and path not in self._matches:
            prefixes = ancestors(unicodedata.normalize("NFC", path))
            found = [(written, prefix) for prefix in (".", *prefixes) for written in self._literal.get(prefix, ())]
            for written in self._globs:
                if prefix := next(filter(written.selector.takes, prefixes), None):
                    found.append((written, prefix))
            self._matches[path] = self._alike.setdefault(matching := tuple(found), matching)
        return self._matches.get(path, ())


class Above(NamedTuple):
    """The rules file of a folder that holds the source. It can only narrow what the source's own rules say."""

    rules: RuleSet
    prefix: str
    """The source's path in that folder."""
    is_folder: bool

    def path_of(self, path: str) -> str:
        return f"{self.prefix}/{path}" if self.is_folder else self.prefix


def _match(written: _Written, prefix: str, path: str) -> _Match:
    open_ended = "**" in written.selector.pattern.split("/")[:-1]
    most = max(written.depth, prefix.count("/") + 1) if open_ended else written.depth
    folder = "" if prefix == "." else posixpath.dirname(path) if prefix == path else prefix
    return _Match(written.origin, written.stated, written.depth, most, written.inherit, written.pattern, folder)


def _deepest(matches: list[_Match], field: str) -> list[_Match]:
    stating = [match for match in matches if field in match.stated]
    floor = max((match.least for match in stating), default=0)
    return [match for match in stating if match.most >= floor]


def _deciding(matches: list[_Match], field: str) -> _Match | None:
    deepest = _deepest(matches, field)
    values = [(set(m.stated[field]), m.inherit) if field == "allow" else m.stated[field] for m in deepest]
    for other, value in zip(deepest, values, strict=True):
        if value != values[0]:
            raise Invalid(
                f"{deepest[0].origin} and {other.origin} disagree about {field}, and neither is deeper. "
                "Make them agree, or add a rule for the file's own folder or name"
            )
    return deepest[0] if deepest else None


def _allowed(matches: list[_Match]) -> tuple[str, set[str]] | None:
    deciding = _deciding(matches, "allow")
    if deciding is None:
        return None
    deepest = _deepest(matches, "allow")
    parent = _allowed([match for match in matches if match not in deepest]) if deciding.inherit else None
    if parent is None:
        return deciding.origin, set(deciding.stated["allow"])
    return f"{deciding.origin}, which inherits from {parent[0]}", {*deciding.stated["allow"], *parent[1]}


def _access(matches: list[_Match]) -> Rules:
    allowed, sensitivity = _allowed(matches), _deciding(matches, "sensitivity")
    level = LEVELS.index(sensitivity.stated["sensitivity"] if sensitivity else "internal")
    rules = [Rule(allowed[0], tuple(sorted(allowed[1])), level=0 if sensitivity else level)] if allowed else []
    rules += [Rule(sensitivity.origin, level=level)] if sensitivity else []
    rules += [Rule(m.origin, deny=tuple(sorted(set(m.stated["deny"])))) for m in matches if m.stated.get("deny")]
    return tuple(rules)
