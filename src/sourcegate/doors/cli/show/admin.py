"""An administrator's replies."""

from collections.abc import Iterable, Iterator, Sequence

from sourcegate.api import admin
from sourcegate.api.report import Report, Synced
from sourcegate.doors.cli.show.layout import lines, some, table
from sourcegate.doors.cli.terminal import complain, line


@lines.register
def _(report: Report) -> Iterator[str]:
    if report.preview is not None:
        yield from table(
            ("ACTION", "PATH", "DOCUMENT", "VERSION", "FROM", "TO", "READERS", "GAINS", "LOSES"),
            (
                (
                    p.action,
                    p.path,
                    p.document,
                    p.version,
                    p.valid_from,
                    p.valid_to,
                    p.readers,
                    some(p.gains),
                    some(p.loses),
                )
                for p in report.preview
            ),
        )
    yield from (line(f"Skipped {skipped.path}: {skipped.reason}") for skipped in report.skipped)
    yield from (line(f"Flagged {flagged.path}: {flagged.reason}") for flagged in report.flagged)
    yield from (
        line(f"{move.path} looks like {move.former}, moved and edited, and keeps its history.")
        for move in report.moved
        if not move.certain
    )
    yield from map(line, report.notes)
    moved = f" ({len(report.moved)} moved)" if report.moved else ""
    ending = f"{report.chunks_embedded} chunks embedded." if report.preview is None else "This was a dry run."
    yield (
        f"{report.source}: {report.added} added{moved}, {report.updated} updated, {report.unchanged} unchanged, "
        f"{report.withdrawn} withdrawn, {len(report.failed)} failed. {ending}"
    )


@lines.register
def _(synced: Synced) -> Iterator[str]:
    for report in synced.runs:
        yield from lines(report)


@lines.register
def _(done: admin.Done) -> Iterator[str]:
    yield "Done." if done.changed else "Nothing needed changing."
    yield from map(line, done.notes)


@lines.register
def _(changes: admin.GroupChanges) -> Iterator[str]:
    for change in changes.groups:
        removed = f": {', '.join(change.removed)}" if change.removed else ""
        yield f"{change.group}: {len(change.added)} added, {len(change.removed)} removed{removed}"
    yield from map(line, changes.notes)


@lines.register
def _(found: admin.GroupList) -> Iterator[str]:
    yield from table(("GROUP", "MEMBERS"), ((one.group, one.members) for one in found.groups))
    yield from _more(found)


@lines.register
def _(found: admin.GroupMembers) -> Iterator[str]:
    homes = ", ".join(found.directories)
    yield from table(("MEMBER", "FROM"), ((one.principal, "" if one.removable else homes) for one in found.members))
    yield from _more(found)


@lines.register
def _(found: admin.UserList) -> Iterator[str]:
    rows = ((one.user, "disabled" if one.disabled else "enabled", some(one.directories)) for one in found.users)
    yield from table(("USER", "STATE", "DIRECTORIES"), rows)
    yield from _more(found)


def _more(found: admin.Paged) -> list[str]:
    return [f"For more, pass --after {found.next}"] if found.next else []


@lines.register
def _(group: admin.GroupInfo) -> Iterator[str]:
    yield line(f"group:{group.group}")
    yield from _named(("Members", group.members), ("Users, at any depth", group.users), ("In", group.groups))
    yield from _block_lines(group.blocks)


@lines.register
def _(user: admin.UserInfo) -> Iterator[str]:
    yield line(f"user:{user.user}{' is disabled' if user.disabled else ''}")
    yield from (line(f"  {' → '.join(chain)}") for chain in user.groups.values())
    known = [f"{name} ({state})" for name, state in user.directories.items()]
    yield from _named(("Directories", known), ("Also called", user.aliases), ("Keys", user.keys))
    yield from _block_lines(user.blocks)
    yield from map(line, user.notes)


@lines.register
def _(found: admin.Blocks) -> Iterator[str]:
    yield from table(("PRINCIPAL", "KEPT FROM"), ((one.principal, one.document) for one in found.blocks))
    yield from _more(found)


@lines.register
def _(found: admin.Glossary) -> Iterator[str]:
    rows = [(term, "; ".join(meanings)) for term, meanings in found.glossary.items()]
    yield from table(("TERM", "MEANS"), rows) if rows else ["The glossary is empty."]


def _block_lines(blocks: Iterable[admin.BlockInfo]) -> Iterator[str]:
    return (line(f"Blocked from {block.document}, as {block.principal}") for block in blocks)


def _named(*lists: tuple[str, Sequence[str]]) -> Iterator[str]:
    return (line(f"{title} ({len(names)}): {', '.join(names)}") for title, names in lists if names)


@lines.register
def _(key: admin.NewKey) -> Iterator[str]:
    complain(f"Key {key.id} for {key.user or key.agent} ({key.role}). It is shown only this once.")
    yield key.key


@lines.register
def _(keys: admin.Keys) -> Iterator[str]:
    yield from table(
        ("ID", "USER", "AGENT", "ROLE", "ACTS FOR", "CEILING", "PATHS", "EXPIRES", "REVOKED"),
        (
            (k.id, k.user, k.agent, k.role, _acts_for(k), k.ceiling, some(k.paths), k.expires, k.revoked)
            for k in keys.keys
        ),
    )
    yield from _more(keys)


def _acts_for(key: admin.KeyInfo) -> str:
    return some(key.acts_for) + f" (named in {key.user_header})" * bool(key.user_header)


@lines.register
def _(explained: admin.Explanation) -> Iterator[str]:
    yield line(f"{explained.user} {'may' if explained.allowed else 'may not'} read {explained.document}")
    for version in explained.versions:
        yield line(
            f"  {version.version or version.valid_from or version.path}: {'allowed' if version.allowed else 'refused'}"
        )
        for verdict in (version, *version.hidden_sections):
            yield line(f"    {'' if verdict is version else 'Except a section: '}{verdict.reason}")
            yield from (_check(one) for one in verdict.checks if verdict is version or not one.passed)
    if explained.seen is False:
        suggestion = f" Did you mean {explained.suggestion}?" if explained.suggestion else ""
        yield line(f"user:{explained.user} has never been seen before.{suggestion}")


def _check(check: admin.Check) -> str:
    named = some(check.principals + ["…"] * bool(check.more)) or "nobody"
    unless = f" unless {some(check.unless)}" if check.unless else ""
    stated = f"{check.origin.text} {'allows' if check.effect == 'allow' else 'denies'} {named}{unless}"
    chain = f": {' → '.join(check.chain)}" if len(check.chain) > 1 else ""
    return "      " + line(f"{'passes' if check.passed else 'fails '}  {stated}{chain}")


@lines.register
def _(readers: admin.Readers) -> Iterator[str]:
    yield line(f"{readers.document} may be read by {readers.rule}")
    yield from _named(("Groups", readers.groups), ("Users", readers.users), ("Blocked", readers.blocked))
