"""Who would gain by a change, and what is overshared."""

from collections.abc import Iterator, Mapping, Sequence

from sourcegate.api import access
from sourcegate.api.fields import Sensitivity
from sourcegate.doors.cli.show.layout import lines, some, table
from sourcegate.doors.cli.terminal import line

_OPEN = ("PEOPLE", "SENSITIVITY", "ALLOWED BY")


@lines.register
def _(gains: access.Gains) -> Iterator[str]:
    if gains.documents:
        yield f"This would open {_documents(gains.documents, gains.sensitivities)} to {_people(gains.people)}."
    for gain in gains.gains:
        names = gain.users + [f"and {gain.people - len(gain.users):,} more"] * (gain.people > len(gain.users))
        yield line(f"{', '.join([*names, *_others(gain)])}: {_documents(gain.documents, gain.sensitivities)}")
        yield from (line(f"  {one.document} ({one.sensitivity})") for one in gain.listed)
        if gain.documents > len(gain.listed):
            yield f"  and {gain.documents - len(gain.listed):,} more"
    if gains.more:
        yield f"{gains.more:,} more sets of people are not shown."
    for one in gains.roles:
        yield line(f"In the console, {some([*one.users, *_others(one)])} would gain the role {one.role}.")
    if gains.keys:
        yield f"These keys would work again, or act for more people: {some(gains.keys)}"
    yield from map(line, gains.notes)
    yield f"{'' if gains.documents else 'It opens no document. '}This was a dry run."


@lines.register
def _(found: access.Oversharing) -> Iterator[str]:
    yield (
        f"Of {found.documents:,} documents, {found.open_to_everyone:,} are open to everyone, and {found.wide:,} to "
        f"everyone, a whole directory, or {found.nearly}% of the {found.people:,} known people."
    )
    yield f"{found.wide_sensitive:,} of the {found.labelled_sensitive:,} that are labelled sensitive are that open."
    yield from _part(
        "Sensitive, and open to nearly everyone",
        ("DOCUMENT", *_OPEN),
        [(one.document, *_open(one)) for one in found.sensitive],
    )
    yield from _part(
        "The most open folders",
        ("FOLDER", "DOCUMENTS", "WIDE OPEN", *_OPEN),
        [(one.folder, one.documents, one.wide, *_open(one.widest)) for one in found.folders],
    )
    yield from _part(
        "The most open documents", ("DOCUMENT", *_OPEN), [(one.document, *_open(one)) for one in found.widest]
    )
    yield from _part(
        f"Most served in {found.days} days",
        ("DOCUMENT", "TIMES", *_OPEN),
        [(one.document.document, one.times, *_open(one.document)) for one in found.served],
    )
    yield ""
    if found.unknown_groups:
        yield line(f"Not counted, as only tokens say who is in them: {some(found.unknown_groups)}")
    if found.stale:
        yield line(f"Stale, and counted as when last synced: {some(found.stale)}")
    yield "Change the rule and sync, or run `sourcegate access block PRINCIPAL DOC`. `access who DOC` names readers."


def _part(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    yield from ("", f"{title}:", *(table(heads, rows) if rows else ["None."]))


def _open(one: access.Open) -> tuple[str, str, str]:
    rules = (f"{rule.origin.text}: {some(rule.principals)}" for rule in one.rules if rule.effect == "allow")
    return " + ".join([f"{one.people:,}", *_others(one)]), one.sensitivity, "; ".join(rules)


def _others(reach: access.Reach) -> list[str]:
    broad = ["any new user"] * reach.everyone + [f"anyone in {name}" for name in reach.directories]
    return broad + ([f"any member of {some(reach.groups)}"] if reach.groups else [])


def _people(count: int) -> str:
    return f"{count:,} known {'person' if count == 1 else 'people'}"


def _documents(count: int, levels: Mapping[Sensitivity, int]) -> str:
    return f"{count:,} document{'s' * (count != 1)} ({', '.join(f'{n:,} {level}' for level, n in levels.items())})"
