"""From what an administrator says of a source to its row, its rules and its connector."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from sourcegate.acl.accounts import MACHINE, SCIM, anyone_in
from sourcegate.api.admin import AddSource, Index
from sourcegate.api.errors import Invalid
from sourcegate.api.syncing import DEFAULT_EVERY, DEFAULT_MAX_AGE, NEVER, Options
from sourcegate.catalog import directories
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.rows import Source
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.rules.rulesfile import Above, RuleSet
from sourcegate.settings import CATALOG_FILE
from sourcegate.sources import locations
from sourcegate.sources.connector import Connector
from sourcegate.sources.folder import is_rules_file


def source_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed).strip()
    if name in ("", ".", "..") or "/" in name or not name.isprintable() or len(name) > 200:
        raise Invalid(f"{typed[:200]!a} can't name a source. Pass --source with a short name that has no slash.")
    return name


def name_of(request: Index) -> str:
    return source_name(Path(os.path.abspath(request.path)).name if request.source is None else request.source)


def is_at(source: Source, typed: str) -> bool:
    return locations.as_stored(source.location) == locations.as_stored(typed)


def configured(request: Index, known: Source | None = None) -> tuple[Source, RuleSet]:
    """Whatever is wrong with the arguments or the rules file is found here, with no store."""
    name, real = name_of(request), locations.as_stored(request.path)
    is_known, is_local = known is not None and is_at(known, request.path), not locations.is_address(real)
    source = known if known and is_known else (known or Source(name, ""))._replace(location=real)
    own = _rules_file_in(_folder_or_file(Path(request.path), is_known)) if is_local else None
    if isinstance(request, AddSource):
        # A link such as `current` is followed at each sync, to wherever it leads by then.
        source = _scheduled(
            source._replace(location=os.path.abspath(request.path) if is_local else real), request, known
        )
    elif not is_local and not is_known:
        raise Invalid(f"{real} is an address, which `index` doesn't take. Run `sourcegate source add NAME ADDRESS`.")
    if narrows_only := source.permissions == "source":
        locations.check_has_permissions(locations.kind_of(real))
    file = _rules_file(request, known, own, narrows_only)
    # Under a rules file, an earlier --allow would admit to whatever that leaves unsaid. Unless it is what narrows.
    keeps_allow = narrows_only or (isinstance(request, AddSource) and not request.rules)
    keeps_allow |= not (file or (known and known.rules_file))
    allow = request.allow or (load(known.allow) if known and keeps_allow else [])
    chosen = file is not None and (own is None or file.resolve() != own.resolve())
    rules = RuleSet(file, allow, list(_above(Path(real))) if is_local and not chosen else [], narrows_only=narrows_only)
    return source._replace(rules_file=str(file.absolute()) if file else None, allow=dump(allow)), rules


def _rules_file(request: Index, known: Source | None, own: Path | None, narrows_only: bool) -> Path | None:
    """The one that is named, or was last time, or else the folder's own."""
    if request.rules:
        return Path(request.rules)
    if last := Path(known.rules_file) if known and known.rules_file else None:
        was_own = known and is_rules_file(last.name) and is_at(known, str(last.parent))
        is_dropped = request.force and not isinstance(request, AddSource)
        if last.exists() and not is_dropped and not (was_own and own):
            return last
        if not (own and (was_own or not narrows_only)) and not request.force:
            raise Invalid(
                f'"{name_of(request)}" was indexed with the rules in {last}, and now has none. '
                "Put the file back, name it with --rules, or pass --force to go on without it. Nothing was changed."
            )
    # Such a folder has many writers, and none of them may undo what the administrator has narrowed.
    if own and narrows_only and own.lstat().st_uid not in (0, os.geteuid()):
        raise Invalid(f"{own} is another user's. Remove it, or keep the rules elsewhere and pass --rules.")
    return own


def as_it_stands(known: Source) -> RuleSet:
    """For reading a source's own permissions, which must go on while its rules file is broken."""
    try:
        return configured(as_last_given(known), known)[1]
    except Invalid:
        rules = RuleSet()
        rules.file = Path(known.rules_file) if known.rules_file else None
        return rules


def _folder_or_file(path: Path, is_known: bool) -> Path:
    # A known source that is away still has its rules tightened.
    if not (path.is_dir() or path.is_file() or is_known):
        raise Invalid(f"{path}: there is no such folder or file. Check the path.")
    if (path / CATALOG_FILE).exists() and (path / "locks").exists():
        raise Invalid(f"{path} is a store, not a folder of documents. Keep the store in a folder of its own.")
    return path


def _scheduled(source: Source, request: AddSource, known: Source | None) -> Source:
    """What is not said again stays as it was."""
    kind = locations.kind_of(source.location)
    permissions = request.permissions or (known.permissions if known else "source" if kind == "smb" else "rules")
    if permissions != source.permissions:
        source = source._replace(permissions=permissions, max_age=DEFAULT_MAX_AGE if permissions == "source" else NEVER)
    is_same_kind = known is not None and locations.kind_of(known.location) == kind
    before = Options.model_validate_json(source.options) if is_same_kind else Options()
    options = locations.checked(kind, before.updated(request))
    locations.connector(source.location, options, bool, None, None, Path()).close()
    every = source.every if source.added else DEFAULT_EVERY
    return source._replace(**{"added": True, "every": every, "options": options.stored(), **request.schedule()})


def _rules_file_in(folder: Path) -> Path | None:
    readable = folder.is_dir() and os.access(folder, os.R_OK)
    found = [folder / name for name in sorted(os.listdir(folder)) if is_rules_file(name)] if readable else []
    if len(found) > 1:
        raise Invalid(f"{found[0]} and {found[1]} are both rules files. Keep one.")
    return found[0] if found else None


def _above(location: Path) -> Iterator[Above]:
    """A folder that its parent's rules exclude is meant to stand alone."""
    for parent in location.parents:
        if file := _rules_file_in(parent):
            rules, prefix = RuleSet(file, name=str(file)), location.relative_to(parent).as_posix()
            if not rules.excludes(prefix):
                yield Above(rules, prefix, not location.is_file())


def with_directories(db: Connection, tenant: str, source: Source) -> Source:
    """A share keeps the directory that it began with, so that adding another gives its Everyone no more users."""
    options = Options.model_validate_json(source.options)
    if source.permissions != "source" or locations.kind_of(source.location) != "smb":
        return source
    known = [one.name for one in directories.of_tenant(db, tenant) if one.url not in (MACHINE, SCIM)]
    for name in set(options.directories) - set(known):
        raise Invalid(f'No directory is named "{name}". Run `sourcegate directory add {name} URL`.')
    if not options.directories and len(known) != 1:
        step = f"Pass --directory with one of {', '.join(known)}" if known else "Pass --directory ldaps://HOST"
        raise Invalid(f"A share names its readers by SID, and its domain's directory must say who they are. {step}.")
    return source._replace(options=options.model_copy(update={"directories": options.directories or known}).stored())


@contextmanager
def connected(indexer: Indexer, source: Source, rules: RuleSet) -> Iterator[Connector]:
    options = Options.model_validate_json(source.options)
    everyone = tuple(map(anyone_in, options.directories)) if source.permissions == "source" else None
    with indexer.scratch() if locations.kind_of(source.location) == "git" else nullcontext(Path()) as scratch:
        connector = locations.connector(source.location, options, rules.excludes, rules.file, everyone, scratch)
        with closing(connector):
            yield connector


def as_last_given(known: Source, force: bool = False, dry_run: bool = False) -> Index:
    rules = known.rules_file if known.rules_file and os.path.exists(known.rules_file) else None
    given = {"allow": load(known.allow), "rules": rules, "force": force, "dry_run": dry_run}
    return Index.model_construct(path=known.location, source=known.name, **given)
