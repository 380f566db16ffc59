"""A file's revisions in a repository, as the dated versions of one document."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from sourcegate.api.errors import Invalid, sentence
from sourcegate.catalog import dates
from sourcegate.catalog.encoding import dump, load, load_rules
from sourcegate.catalog.lifecycle.labels import plain_label
from sourcegate.catalog.rows import Version
from sourcegate.indexing.rules.declare import Declaration, check_denials, is_revision
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps.listing import Item, Listing
from sourcegate.sources.connector import Skipped
from sourcegate.text.cutting import cut
from sourcegate.text.lookalikes import means_access, stray_rule, withholds

_SETTING = re.compile(r"(?=\b([\w-]{1,30}+(?: [\w-]{1,30}+)?)[\"']?[ \t]{0,9}+[:：=](.{0,200}))")


class Edition(NamedTuple):
    item: Item
    version: Version


class Revisions:
    """A file's last revision is planned as any file is. The earlier ones are added to it here."""

    def __init__(self, listing: Listing, rules: RuleSet, groups: Container[str], zone: tzinfo) -> None:
        self._listing, self._rules, self._groups, self._zone = listing, rules, groups, zone
        self._of: defaultdict[str, list[Item]] = defaultdict(list)
        for item in listing.items:
            if item.entry.committed is not None:
                self._of[item.entry.path].append(item)
        self.latest = [
            item for item in listing.items if item.entry.committed is None or item is self._of[item.entry.path][-1]
        ]
        self._shared: set[str] = set()

    def find_shared(self, planned: Iterable[tuple[str, str]], stored: Mapping[str, Sequence[Version]]) -> None:
        """`planned` are paths with their ids. Files that are editions of one document have an order of their own."""
        paths = defaultdict(set)
        ids = dict(planned) if self._of else {}
        for path in self._of:
            # A file that has failed is still an edition of what it was.
            for document in [ids[path]] if path in ids else (old.document for old in stored.get(path, ()) if old.held):
                paths[document].add(path)
        self._shared = {document for document, own in paths.items() if len(own) > 1}

    def editions(self, head: Edition, held: Sequence[Version], exists: Callable[[str], bool]) -> list[Edition]:
        """Newest first, so that no text is ever published before the restrictions that came after it."""
        if not is_revision(head.version):
            return [head]
        if head.version.document in self._shared:
            return [head._replace(version=head.version._replace(entry_access="{}"))]
        known = {old.etag: old for old in held if not old.outdated}
        earlier = self._of[head.version.path][:-1]
        try:
            if earlier and head.version.etag not in known:
                self._try(head.item)
        except Invalid:
            if held:
                raise
            earlier = []  # Publishing says why it fails, or finds that it is only a picture.
        found = [head]
        for item in reversed(earlier):
            item.entry = item.entry._replace(name=f"{item.entry.path}@{item.entry.label or item.entry.commit}")
            try:
                found.append(Edition(item, self._declared(item, head.version, known.get(item.entry.etag), exists)))
            except Invalid as error:
                # A restriction covers the versions before it, so without those there is none to lose.
                restricts = _may_restrict(item)
                fate = "this revision is left out" + ", with those before it, which it may restrict" * restricts
                if (left_out := Skipped(item.entry.name, f"{fate}: {_cause(error)}")) not in self._listing.skipped:
                    self._listing.skipped.append(left_out)
                if restricts:
                    break
        return _dated(_labelled(found[::-1]), held, self._zone)[::-1]

    def _declared(self, item: Item, head: Version, same: Version | None, exists: Callable[[str], bool]) -> Version:
        """Today's file says which document it is, what that replaces, and whether it is a draft."""
        front = load(same.front_matter) if same else item.front_matter()
        standing = load(head.front_matter).get("supersedes", ())
        links = [name for name in front.get("supersedes", ()) if name in standing]
        declaration = Declaration(head.source, item.entry, self._rules, {**front, "id": None, "supersedes": links})
        version = declaration.version(exists, self._zone)
        check_denials(load_rules(version.rules), self._groups)
        if same is None:
            self._try(item)
        return version._replace(
            document=head.document,
            self_named=head.self_named,
            draft=version.draft or head.draft,
            front_matter=dump(front),
            file_sha256=same.file_sha256 if same else item.sha256(),
        )

    def _try(self, item: Item) -> None:
        """Raises what publishing would, while there is still time to choose which revisions to take."""
        found = cut(item.content())
        for _, marks in found.marked:
            check_denials(marks, self._groups)
        if not found.chunks:
            raise Invalid("it holds no text. Fill it in, or remove it")


def _cause(error: Invalid) -> str:
    """Without its next step: history can't be corrected."""
    return sentence(error).rpartition(". ")[0] or str(error)


def _may_restrict(item: Item) -> bool:
    try:
        text = item.markdown() or ""
    except Invalid:
        return True
    settings = (setting.groups() for setting in _SETTING.finditer(text))
    return stray_rule(text) is not None or any(means_access(key) or withholds(key, value) for key, value in settings)


def _labelled(editions: Sequence[Edition]) -> list[Edition]:
    """A stated label can last for many commits. With the commit after it, it still finds the last of them."""
    found, used = [], set()
    for item, version in editions:
        label = item.entry.label or "+".join(filter(None, (version.label, item.entry.commit)))
        while plain_label(label) in used:
            label += "+again"
        used.add(plain_label(label))
        found.append(Edition(item, version._replace(label=label, coexist=False)))
    return found


def _dated(editions: Sequence[Edition], held: Sequence[Version], zone: tzinfo) -> list[Edition]:
    """Oldest first, as they are given, whatever their clocks said. The same commits get the same dates in each run."""
    stored, now = {(old.label, old.etag): old for old in held}, dates.now() - len(editions)
    starts: list[int] = []
    for item, version in reversed(editions):
        start, old = item.entry.committed or 0, stored.get((version.label, version.etag))
        doubtful = start > (old.indexed if old else now)
        if doubtful:  # It was made no later than it was first seen.
            start = min(start, dates.start_of(old.valid_from, zone) if old and old.valid_from else now)
        stated = dates.start_of(version.valid_from, zone) if version.valid_from else None
        if stated is not None and (stated > start or item is editions[0].item):
            start, doubtful = stated, stated > start
        starts.append(min(start, starts[-1] - 1) if doubtful and starts else start)
    found, last = [], dates.BEGINNING
    for (item, version), start in zip(editions, reversed(starts), strict=True):
        last = max(start, last + 1)
        if not version.valid_from or dates.start_of(version.valid_from, zone) != last:
            version = version._replace(valid_from=dates.show(last, zone, "milliseconds" if last % 1000 else "seconds"))
        found.append(Edition(item, version))
    return found


def by_path(planned: Iterable[Version]) -> dict[str, list[Version]]:
    """Only the revisions, which is all that `rewritten` looks at."""
    found: dict[str, list[Version]] = {}
    for version in filter(is_revision, planned):
        found.setdefault(version.path, []).append(version)
    return found


def rewritten(stored: Sequence[Version], planned: Sequence[Version]) -> list[Version] | None:
    """What one file had, and its repository no longer gives. None if it neither has revisions nor had any."""
    if not any(map(is_revision, planned)) and not any(is_revision(old) for old in stored if not old.removed):
        return None
    given = {(version.label, version.file_sha256) for version in planned if is_revision(version)}
    return [old for old in stored if not old.removed and (old.label, old.file_sha256) not in given]
