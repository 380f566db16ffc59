"""How fresh a source's permissions or a directory are, and what an administrator should be told of that."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Literal, NamedTuple

from sourcegate.api.syncing import NEVER, Running, Schedule, duration
from sourcegate.catalog import activities, dates, directories, freshness, jobs, sources
from sourcegate.catalog.database import Connection
from sourcegate.catalog.rows import Directory, Job, Source

State = Literal["fresh", "ageing", "stale"]
_STATES: tuple[State, ...] = ("fresh", "ageing", "stale")


class Standing(NamedTuple):
    job: Job
    every: int
    max_age: int
    confirmed: dict[str, int | None]
    """By path: when it was read whole, and when each folder was that can't be listed since."""

    @property
    def oldest(self) -> int | None:
        return min(self.confirmed.values(), key=lambda at: at or 0)

    def state(self, confirmed: int | None, now: int) -> State:
        expires = freshness.expiry(confirmed, self.max_age)
        return _STATES[(expires - 500 * self.max_age <= now) + (expires <= now)]

    def warnings(self, now: int, zone: tzinfo) -> Iterator[str]:
        name, is_source = self.job.name, self.job.kind == "source"
        step = f"Run `sourcegate {'' if is_source else 'directory '}sync {name}`, and mend what it names."
        for path, at in sorted(self.confirmed.items()):
            place = f"{name}/{path}".rstrip("/")
            what = f'The permissions of "{place}"' if is_source else f'The groups of "{name}"'
            effect = "nobody reads it" if is_source else "they grant nothing"
            if (state := self.state(at, now)) == "fresh":
                continue
            if at is None or at == dates.BEGINNING:
                yield f"{what} have never been confirmed, so {effect}. {step}"
            else:
                end = dates.show(freshness.expiry(at, self.max_age), zone)
                since = "Since" if state == "stale" else "From"
                yield f"{what} were last confirmed at {dates.show(at, zone)}. {since} {end} {effect}. {step}"

    def schedule(self, now: int, zone: tzinfo) -> Schedule:
        whole = self.confirmed[freshness.WHOLE]
        return Schedule(
            every=duration(self.every),
            max_age=duration(self.max_age),
            next_run=None if self.every == NEVER else dates.show(max(now, self.job.due), zone),
            confirmed=None if whole in (None, dates.BEGINNING) else dates.show(whole or 0, zone),
            state=self.state(self.oldest, now),
            warnings=list(self.warnings(now, zone)),
        )


def standing(db: Connection, tenant: str, one: Source | Directory) -> Standing:
    if isinstance(one, Directory):
        return Standing(jobs.find(db, tenant, "directory", one.name), one.every, one.max_age, {"": one.confirmed})
    confirmed = {freshness.WHOLE: None, **freshness.confirmed(db, tenant, one.name)}
    return Standing(jobs.find(db, tenant, "source", one.name), one.every, one.max_age, confirmed)


def standings(db: Connection, tenant: str) -> list[Standing]:
    """Of all that has a schedule or an age."""
    own: list[Source | Directory] = [*directories.of_tenant(db, tenant), *sources.synced(db, tenant)]
    return [standing(db, tenant, one) for one in own if one.every != NEVER or one.max_age != NEVER]


def running(db: Connection, tenant: str, kind: activities.Kind, name: str, zone: tzinfo) -> Running | None:
    if (found := activities.find(db, tenant, kind, name)) is None:
        return None
    return Running(
        started=dates.show(found.started, zone),
        seconds=max(0, dates.now() - found.started) // 1000,
        share=min(1, found.done / found.total) if found.total else None,
        scan=(found.page, found.pages) if found.page < found.pages else None,
    )


def needs_force(reason: str) -> bool:
    """Of a run or a sweep that was refused. Each refusal that can be overruled names the flag that does it."""
    return "--force" in reason


def in_words(one: Source | Directory) -> Iterator[str]:
    """What whoever has just added it should know."""
    if one.every != NEVER:
        yield f"`sourcegate serve` syncs it every {duration(one.every)}."
    if one.max_age != NEVER:
        effect = "nobody reads it" if isinstance(one, Source) else "its groups grant nothing"
        yield f"Once its last sync is {duration(one.max_age)} old, {effect} until the next. --max-age changes that."
        if one.every == NEVER or one.max_age <= one.every:
            yield "That is no longer than the time between syncs, so it will be closed for part of it."
