"""Entries that can't stand beside the others. Each check gives its reasons by the entries' names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from sourcegate.catalog import documents, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle.timeline import key_of
from sourcegate.catalog.rows import Version

Named = Sequence[tuple[str, Version]]


def claimed_twice(entries: Named) -> dict[str, str]:
    counts, claimants = Counter(version.document for _, version in entries), defaultdict(list)
    for name, version in (entry for entry in entries if counts[entry[1].document] > 1):
        label, valid_from = key_of(version)
        claimants[version.document, label, None if label else valid_from].append(name)
    return {
        name: f'it claims the same version of "{document}" as {names[name == names[0]]}. '
        "Give each its own version or valid_from, or remove one"
        for (document, _, _), names in claimants.items()
        if len(names) > 1
        for name in names
    }


def taken(db: Connection, tenant: str, entries: Named) -> dict[str, str]:
    owners = documents.owners(db, tenant, {version.document for _, version in entries})
    return {
        name: f'the id "{version.document}" belongs to the source "{owner}". Use another id'
        for name, version in entries
        if (owner := owners.get(version.document, version.source)) != version.source
    }


def in_circles(db: Connection, tenant: str, entries: Named, whole: bool) -> dict[str, str]:
    """`whole` says that the entries are all that their source holds."""
    linking = [(name, version) for name, version in entries if version.supersedes != "[]"]
    if not linking:
        return {}
    restated, source = {(version.document, key_of(version)) for _, version in entries}, linking[0][1].source
    standing = [
        old
        for old in versions.superseding(db, tenant)
        if not (old.held and ((whole and old.source == source) or (old.document, key_of(old)) in restated))
    ]
    graph: defaultdict[str, set[str]] = defaultdict(set)
    for version in (*standing, *(version for _, version in linking)):
        graph[version.document].update(target for target, _ in load(version.supersedes))
    cycles: dict[str, str] = {}
    while True:
        try:
            TopologicalSorter(graph).prepare()
            break
        except CycleError as error:
            cycle = error.args[1][::-1]
            for document in cycle[1:]:
                cycles[document] = " supersedes ".join(cycle)
                del graph[document]
    return {
        name: f"supersedes goes in a circle: {cycles[version.document]}. Remove one link"
        for name, version in linking
        if version.document in cycles
    }
