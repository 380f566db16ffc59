"""On PostgreSQL, tenants write side by side."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from sourcegate.catalog import writes
from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.provenance.log import Log
from sourcegate.settings import load_settings

PATIENCE = 60


@pytest.fixture
def do(site, scale_out):
    scale_out()
    with closing(Store(load_settings(str(site.store)), create=True)) as store:

        def do(tenant, operation, **request):
            return perform(
                store, Identity(tenant, "cli", "owner", "ann"), operation, OPERATIONS[operation].request(**request)
            )

        yield do


def put(do, tenant, name):
    do(tenant, "put_document", id=name, text=f"The {name} is on the second floor.", allow=["everyone"])


def found(do, tenant, name):
    return name in [one.document for one in do(tenant, "search", query=f"Where is the {name}?").evidence]


@contextmanager
def stalled(monkeypatch, owner, name, work):
    """`work` stops, with its transaction open, just after its first call of that function."""
    real, reached, go_on = getattr(owner, name), threading.Event(), threading.Event()

    def waiting(*given):
        result = real(*given)
        if not reached.is_set():
            reached.set()
            assert go_on.wait(PATIENCE)
        return result

    monkeypatch.setattr(owner, name, waiting)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        assert reached.wait(PATIENCE)
        try:
            yield
            assert not running.done()
        finally:
            go_on.set()
        running.result()


def test_nobody_waits_for_a_tenants_indexing_and_its_change_is_not_passed_over(do, monkeypatch):
    put(do, "a", "library")
    with stalled(monkeypatch, writes, "add_version", lambda: put(do, "a", "canteen")):
        for name in ("gym", "archive"):
            put(do, "b", name)
            assert found(do, "b", name)
        assert (found(do, "a", "library"), found(do, "a", "canteen")) == (True, False)
    assert found(do, "a", "canteen")
    assert [do(tenant, "verify_log").size > 2 for tenant in "ab"] == [True, True]


def test_no_tenant_waits_for_anothers_log(do, monkeypatch):
    put(do, "a", "library")
    with stalled(monkeypatch, Log, "_sign", lambda: found(do, "a", "library")):
        put(do, "b", "gym")
        assert found(do, "b", "gym")


def test_searches_and_changes_at_once_leave_each_log_whole(do):
    """The first entries race to make the signing key, too."""

    def work(number):
        tenant = "ab"[number % 2]
        do(tenant, "group_add", group="staff", members=[f"user:u{number}"])
        put(do, tenant, f"room{number}")
        return found(do, tenant, f"room{number}")

    do("a", "status")
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(12)))
    assert [len(do(tenant, "entries", action="search,group_add").entries) for tenant in "ab"] == [12, 12]
    assert all(do(tenant, "verify_log").size for tenant in "ab")
