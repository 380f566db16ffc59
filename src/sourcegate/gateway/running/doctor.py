"""Running the conformance checks on what the settings name. No store is opened, so none is made or migrated."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from sourcegate.api.doctor import Check, Checked, Checkup, Doubtful, Outcome, Unmet, Untried
from sourcegate.api.errors import SourcegateError, sentence
from sourcegate.catalog.conformance import of_postgres, of_sqlite
from sourcegate.gateway.running.scratch import scratch_folder
from sourcegate.identity.conformance import of_provider
from sourcegate.retrieval import conformance
from sourcegate.retrieval.edge import EdgeIndex
from sourcegate.retrieval.encoder import Encoder
from sourcegate.retrieval.prepared import folder_of
from sourcegate.settings import CATALOG_FILE, DEFAULT_MODEL, Settings

REST = "The checks that remain"


def examine(settings: Settings, tenant: str, token: str | None) -> Checkup:
    folder, url = settings.store.absolute(), settings.database_url
    with scratch_folder(folder if folder.is_dir() else Path(gettempdir())) as scratch:
        parts = {
            "catalog": of_postgres(url.get_secret_value()) if url else of_sqlite(folder / CATALOG_FILE, scratch),
            "index": _of_server(settings) if settings.qdrant_url else _of_edge(folder, scratch),
            "models": _of_models(settings),
            "identity": of_provider(settings, tenant, token),
        }
        checks = [
            Checked.model_validate({"part": part, "check": name, "outcome": outcome, "detail": detail})
            for part, own in parts.items()
            for name, outcome, detail in _run(own)
        ]
    return Checkup(ok=all(one.outcome != "failed" for one in checks), checks=checks)


def _run(checks: Any) -> Iterator[tuple[str, Outcome, str | None]]:
    """What fails between two checks, as connecting does, ends that part."""
    name = None
    try:
        with closing(checks):  # Even an interrupt removes what they made.
            for name, check in checks:
                try:
                    yield name, "passed", check()
                except (Unmet, SourcegateError) as error:
                    yield name, *_verdict(error)
    except (Unmet, SourcegateError) as error:
        yield REST if name else "It can be reached", *_verdict(error)


def _verdict(error: Exception) -> tuple[Outcome, str]:
    return error.outcome if isinstance(error, Unmet) else "failed", sentence(error)


def _when_empty(check: Callable[[Any], str | None], subject: conformance.Subject) -> str | None:
    subject.delete(list(conformance.IDS))
    return check(subject)


def _of_models(settings: Settings) -> Iterator[Check]:
    def embeds() -> str:
        if not folder_of("encoder", model := settings.model or DEFAULT_MODEL, settings.cache).exists():
            raise Untried(f"{model} is not prepared. Run `sourcegate prepare`.")
        Encoder(model, settings.cache, settings.device).passages(["ready"])
        return f"{model}, on {settings.device}"

    yield "The encoder is whole, and embeds a passage", embeds


def _of_edge(folder: Path, scratch: Path) -> Iterator[Check]:
    def room() -> str:
        files = (path for path in (folder / "qdrant").rglob("*") if path.is_file())
        size, free = sum(path.stat().st_blocks * 512 for path in files), shutil.disk_usage(scratch).free
        said = f"{size / 2**20:,.1f} MB, with {free // 2**20:,} MB free"
        if free < 2 * size:
            raise Doubtful(f"It is {said}, and a build takes twice its size. Free some.")
        return said

    yield "The index is embedded", room
    with closing(EdgeIndex(scratch / "index", "doctor", "none")) as index:
        for name, check in conformance.CHECKS.items():
            yield name, partial(_when_empty, check, index)


def _of_server(settings: Settings) -> Iterator[Check]:
    from sourcegate.retrieval.server import conformance as server
    from sourcegate.retrieval.server.cluster import Cluster
    from sourcegate.retrieval.server.collection import Collection

    with closing(Cluster(settings)) as cluster:
        version = cluster.check()
        yield "Qdrant answers, and takes the key", lambda: f"version {version}"
        for name in cluster.names():
            if name.startswith("sourcegate_") and not name.startswith(server.PREFIX):
                yield "A store's collection has its replicas", partial(server.replicas, Collection(cluster, name))
        scratch = server.Scratch(cluster)
        try:
            scratch.make()
            yield "A collection can be made", lambda: scratch.name
            yield "A new collection has its replicas", partial(server.replicas, scratch, cluster.replicas)
            for name, check in {**conformance.CHECKS, **server.CHECKS}.items():
                yield name, partial(_when_empty, check, scratch)
        finally:
            try:
                scratch.drop()
            except SourcegateError as error:
                raise Unmet(f"{error} Then delete the collection {scratch.name}, if it is there.") from None
