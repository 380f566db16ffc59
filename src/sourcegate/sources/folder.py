"""A folder of files, or one file."""

import os
import stat
import time
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from threading import Event
from typing import BinaryIO, NamedTuple

from sourcegate.acl.ordered import NOBODY
from sourcegate.acl.rules import Rules, ancestors
from sourcegate.api.errors import Invalid
from sourcegate.settings import CATALOG_FILE
from sourcegate.sources.connector import Entry, LeavesOut, Skipped, Unlistable
from sourcegate.sources.opening_as import openable
from sourcegate.sources.posix import Permissions

RULES_FILE = "sourcegate.yaml"
SETTLED_NS = 2 * 10**9
"""A file that changed more recently than this could change again without its times moving."""
_SWAPPED = "it was replaced while it was being read. Index it again"


class _Visit(NamedTuple):
    """A folder that is yet to be listed."""

    location: str
    prefix: str
    seen: os.stat_result | None = None
    unknown: str | None = None
    above: Rules = ()
    """What the folders on the way to it ask."""


class Folder:
    whole = True

    def __init__(
        self, root: Path, excludes: LeavesOut, rules_file: Path | None = None, with_permissions: bool = False
    ) -> None:
        self._given = root
        self._root, self._excludes, self._with_permissions = root.resolve(), excludes, with_permissions
        self._rules_file = rules_file and str(rules_file.resolve())
        self._listed: dict[str, int] = {}
        """By path: which file was there."""
        self._elsewhere: dict[str, str] = {}
        """By path: where a file is, if that is not the root and the path, as for a name in another Unicode form."""

    def changes(self) -> Iterator[Entry | Unlistable | Skipped]:
        return self.changes_at([""])

    def changes_at(self, paths: Collection[str]) -> Iterator[Entry | Unlistable | Skipped]:
        self.close()
        self._permissions = Permissions() if self._with_permissions else None
        chosen, on_the_way = set(paths), {above for path in paths for above in ancestors(path)}
        visits = [_Visit(str(self._root), "")]
        while visits:
            for found in self._visit(visits.pop()):
                path = found.prefix.rstrip("/") if isinstance(found, _Visit | Unlistable) else found[0]
                if "" in chosen or not path or path in on_the_way or not chosen.isdisjoint(ancestors(path)):
                    if isinstance(found, _Visit):
                        visits.append(found)
                    else:
                        yield found

    def _visit(self, visit: _Visit) -> Iterator[_Visit | Entry | Unlistable | Skipped]:
        folder, prefix, seen, unknown, rules = visit
        try:
            if not prefix and self._permissions:
                rules = self._permissions.above(self._root)
            if not prefix and self._root.is_file():
                yield self._entry(folder, unicodedata.normalize("NFC", self._root.name), os.lstat(folder), None, rules)
                return
            if self._permissions:
                rules = self._permissions.of_folder(folder, seen or os.stat(folder), rules)
            names = _listing(folder, seen)
        except Invalid as error:
            yield Unlistable(prefix, prefix or folder, str(error), access=NOBODY)
            return
        except OSError as error:
            reason = f"it can't be listed ({error.strerror}). Check that it is there"
            yield Unlistable(prefix, prefix or folder, reason, access=rules)
            return
        if prefix and CATALOG_FILE in names and "locks" in names:
            return  # A store, whose files are no documents.
        for name in names if prefix else ():
            if is_rules_file(name) and not self._is_left_out(f"{folder}/{name}", prefix + name):
                unknown = (
                    f"{prefix}{name} is not applied: only the rules file at the top of the folder is. "
                    "Move those rules there, or exclude that file"
                )
        for name, status in names.items():
            location, path = f"{folder}/{name}", prefix + unicodedata.normalize("NFC", name)
            if is_hidden(name) or self._is_left_out(location, path):
                continue
            if not path.isprintable() and (shown := path.encode(errors="replace").decode()) != path:
                yield Entry(shown, shown, unknown="its name is not in UTF-8. Rename it")
            elif stat.S_ISLNK(status.st_mode):
                yield Skipped(path, "it is a symbolic link. Index what it points to instead")
            elif stat.S_ISDIR(status.st_mode):
                yield _Visit(location, f"{path}/", status, unknown, rules)
            elif not stat.S_ISREG(status.st_mode):
                yield Skipped(path, "it is not a regular file")
            elif prefix or not is_rules_file(name):
                yield self._entry(location, path, status, unknown, rules)

    def _is_left_out(self, location: str, path: str) -> bool:
        return location == self._rules_file or self._excludes(path)

    def _entry(self, location: str, path: str, status: os.stat_result, unknown: str | None, above: Rules) -> Entry:
        access = None
        try:
            access = self._permissions.of_file(location, status, above) if self._permissions else None
        except Invalid as error:
            unknown = str(error)
        if self._permissions and path in self._listed:
            unknown = "another file's name is the same but for its Unicode form. Rename one"
        self._listed[path] = _identity(status)
        if location != self._location(path):
            self._elsewhere[path] = location
        settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
        etag = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}" if settled else ""
        return Entry(path, path, etag, status.st_size, unknown=unknown, access=access)

    def _location(self, path: str) -> str:
        return self._elsewhere.get(path) or f"{self._root}/{path}"

    def notices(self, stopped: Event) -> Iterator[set[str]]:
        from sourcegate.sources.watch import events

        rules_file = Path(self._rules_file) if self._rules_file else None
        for at, changed in enumerate(events(self._given, rules_file, stopped)):
            paths = {path for file in changed if (path := self._path_of(file)) is not None}
            if paths or not at:
                yield paths

    def _path_of(self, file: Path) -> str | None:
        """None if no run would look at it."""
        if file in (self._given, self._root) or str(file) == self._rules_file:
            return ""
        path = unicodedata.normalize("NFC", file.relative_to(self._root).as_posix())
        in_store = any((folder / CATALOG_FILE).exists() for folder in (file, *file.parents) if folder > self._root)
        return None if in_store or any(map(is_hidden, path.split("/"))) or self._excludes(path) else path

    def verdicts(self, paths: Collection[str]) -> Iterator[tuple[str, set[str]]]:
        listed = [path for path in paths if path in self._listed]
        for login, places in openable([self._location(path) for path in listed]):
            yield login, {listed[at] for at in places}

    def open(self, entry: Entry) -> BinaryIO:
        location, listed = self._location(entry.path), self._listed[entry.path]
        try:
            # Whatever has taken its place, or its folder's, is neither followed nor waited for.
            descriptor = os.open(location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError as error:
            cause = f"it can't be read ({error.strerror}). Check the path and its permissions"
            raise Invalid(_SWAPPED if os.path.islink(location) else cause) from None
        status = os.fstat(descriptor)
        if _identity(status) != listed or not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise Invalid(_SWAPPED)
        return os.fdopen(descriptor, "rb")

    def close(self) -> None:
        self._listed.clear()
        self._elsewhere.clear()


def _identity(status: os.stat_result) -> int:
    """One number, since it is kept for every file."""
    return status.st_dev << 64 | status.st_ino


def _listing(folder: str, seen: os.stat_result | None) -> dict[str, os.stat_result]:
    """Through one descriptor, of the folder that was `seen`, so that no link can be slipped in on the way to it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if seen and _identity(os.fstat(descriptor)) != _identity(seen):
            raise OSError(0, "it was replaced meanwhile")
        return {name: os.lstat(name, dir_fd=descriptor) for name in sorted(os.listdir(descriptor))}
    finally:
        os.close(descriptor)


def is_rules_file(name: str) -> bool:
    """Also as people misname it: with capitals, as .yml, or with the .txt that Notepad adds."""
    return name.lower().removesuffix(".txt") in (RULES_FILE, RULES_FILE.replace(".yaml", ".yml"))


def is_hidden(name: str) -> bool:
    """Dot files, Office's lock files, and what Windows and macOS leave behind."""
    return name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")
