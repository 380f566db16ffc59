"""A dry run: each item's id, dates and readers, and who would gain or lose access."""

from datetime import tzinfo
from functools import cache, partial

from sourcegate.acl.rules import Rule, Rules, in_words
from sourcegate.api.errors import Invalid
from sourcegate.api.fields import Record
from sourcegate.api.principals import EVERYONE
from sourcegate.api.report import Action, Preview, Report
from sourcegate.api.syncing import PutPreview
from sourcegate.catalog import dates, directory, documents, sources, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load_rules
from sourcegate.catalog.lifecycle.timeline import current, key_of
from sourcegate.catalog.rows import Version
from sourcegate.identity.caller import Obstacles
from sourcegate.identity.people import People
from sourcegate.identity.readers import Readers
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.rules.declare import Declaration, check_denials
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps.parse import parsed
from sourcegate.indexing.steps.plan import Plan
from sourcegate.sources.records import Puts


def preview(indexer: Indexer, plan: Plan, report: Report) -> None:
    for step, error in parsed(indexer.tenant, plan, [step for step in plan.steps if not step.stored]):
        if isinstance(error, Invalid):
            plan.fail(step.item, error)
    by_key = {(path, key_of(old)): old for path in plan.stored for old in plan.held(path)}
    last = {path: old for (path, _), old in by_key.items()}
    shown = report.preview = []
    with indexer.catalog.read() as db:
        people = People(db, indexer.tenant, dates.now())
        difference = cache(partial(_difference, people, Obstacles(people)))

        def show(name: str, action: Action, version: Version, old: Version | None, after: Rules) -> None:
            gains, loses = difference(load_rules(old.rules) + load_rules(old.path_rules) if old else (), after)
            shown.append(
                Preview(
                    path=name,
                    action=action,
                    document=version.document,
                    version=version.label,
                    valid_from=version.valid_from,
                    valid_to=version.valid_to,
                    readers=in_words(after, people.name_of),
                    gains=gains,
                    loses=loses,
                )
            )

        for step in plan.steps:
            if step.name not in plan.failures:
                path = step.version.path
                old = step.stored or by_key.get((path, key_of(step.version))) or last.get(path)
                action: Action = "add" if old is None else "keep" if step.stored and not step.amends else "update"
                show(step.name, action, step.version, old, load_rules(step.version.rules))
        for gone in plan.gone:
            show(gone.path, "withdraw", gone, gone, ())
        for path in sorted(plan.closed & last.keys()):
            show(path, "close", last[path], last[path], ())
    actions: list[str] = [row.action for row in shown]
    report.added, report.updated, report.unchanged, report.withdrawn = map(
        actions.count, ("add", "update", "keep", "withdraw")
    )


def of_put(db: Connection, tenant: str, zone: tzinfo, record: Record, source: str) -> PutPreview:
    """It goes to the source that has its id, if one does, and otherwise to `source`."""
    (entry,), now = Puts([record]).changes(), dates.now()
    source = documents.owners(db, tenant, [record.id]).get(record.id, source)
    if (known := sources.find(db, tenant, source)) and known.location != sources.PUT:
        raise Invalid(f'"{record.id}" would lie in the source "{source}", which is synced. Use another id or source.')
    new = Declaration(source, entry, RuleSet(), {}).version(lambda _: True, zone)
    check_denials(after := load_rules(new.rules), directory.known_groups(db, tenant))
    live = [one for one in versions.of_documents(db, tenant, [record.id]) if not one.removed]
    old = current(live, now) if live else None
    before = load_rules(old.rules) + load_rules(old.path_rules) if old else ()
    people = People(db, tenant, now)
    gains, loses = _difference(people, Obstacles(people), before, after)
    return PutPreview(
        document=record.id,
        source=source,
        replaces=old is not None,
        readers=in_words(after, people.name_of),
        sensitivity=new.sensitivity,
        readers_before=in_words(before, people.name_of) if old else None,
        sensitivity_before=old.sensitivity if old else None,
        everyone=EVERYONE in record.allow,
        # The new file may lack the marks of the old one, and a group that is empty today may not stay so.
        widens=old is not None and (old.marks != "[]" or old.inherits or not all(_holds(one, after) for one in before)),
        gains=gains,
        loses=loses,
    )


def _holds(rule: Rule, after: Rules) -> bool:
    """Whether they keep out all whom it does, whoever is in which group."""
    is_open = rule.allow is None or EVERYONE in rule.allow
    return (
        (is_open or any(one.allow is not None and {*one.allow} <= {*(rule.allow or ())} for one in after))
        and {*rule.deny} <= {denied for one in after for denied in one.deny}
        and rule.level <= max(one.level for one in after)
    )


def _difference(people: People, obstacles: Obstacles, before: Rules, after: Rules) -> tuple[list[str], list[str]]:
    admitted = [Readers(people, obstacles, rules, also=before + after).admitted() for rules in (before, after)]
    return _listed(admitted[1] - admitted[0], admitted[0]), _listed(admitted[0] - admitted[1], admitted[1])


def _listed(changed: set[str], others: set[str]) -> list[str]:
    return [EVERYONE] if EVERYONE in changed and not others else sorted(changed)
