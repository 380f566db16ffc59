import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, event

from sourcegate.api.errors import Unavailable
from sourcegate.catalog.backends import Sqlite
from sourcegate.catalog.database import MIGRATIONS, SCHEMA, Catalog
from sourcegate.catalog.tables.content import stores
from tests.support import put


def test_the_migrations_build_the_tables_that_the_code_declares(tmp_path):
    with Catalog(Sqlite(tmp_path / "catalog.sqlite3"), "model", lambda: "UTC").read() as db:
        assert compare_metadata(MigrationContext.configure(db), stores.metadata) == []
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == SCHEMA


def test_a_write_that_waits_too_long_names_the_other_writer(tmp_path, monkeypatch):
    monkeypatch.setattr("sourcegate.catalog.backends.WRITE_WAIT_SECONDS", 0.05)
    one, other = (Catalog(Sqlite(tmp_path / "catalog.sqlite3"), "model", lambda: "UTC") for _ in range(2))
    with one.write(), pytest.raises(Unavailable, match="A long write holds"), other.write():
        pass


def test_another_model_is_an_error(site, monkeypatch):
    site.publish({"a.md": "Some text."})
    monkeypatch.setenv("SOURCEGATE_MODEL", "other/model")
    result = site.run("search", "text", "--as", "ann")
    assert result.status == 1
    assert "not other/model" in result.err


def test_a_model_that_cannot_be_prepared_is_not_kept_as_the_stores(site, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("SOURCEGATE_MODEL", "other/model")
        patched.setattr("importlib.util.find_spec", lambda name: None)
        assert "needs the extra `models`" in site.run("group", "add", "staff", "user:ann").err
    site.publish({"a.md": "Some text."})
    assert site.texts("Some text") == ["Some text."]


def test_the_stores_files_are_the_owners_alone(site):
    site.publish({"a.md": "Some text."})
    assert [path for path in (site.store, *site.store.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_reading_one_document_walks_no_table_that_grows_with_the_store(site):
    """SQLite has no statistics, so it picks the same plans here as for a million rows."""
    put(site, *({"id": "a", "version": f"{n}", "valid_from": f"202{n}-01-01", "text": f"{n} books."} for n in (1, 2)))
    citation, steps = site.search("books")["evidence"][0]["citation"], set()

    def explain(db, cursor, statement, given, context, many):
        if statement.startswith("SELECT") and "count(*)" not in statement:  # Opening the index counts its points.
            steps.update(
                f"{row[3]} in {statement[-200:]}"
                for row in cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", given)
            )

    event.listen(Engine, "before_cursor_execute", explain)
    try:
        for command in (["search", "books"], ["fetch", citation], ["read", "a"], ["history", "a"], ["diff", "a", 1, 2]):
            site.ok(*command, "--as", "ann")
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    growing = [step for step in steps if step.split()[1:2] in (["version"], ["chunk"], ["log_entry"], ["vector"])]
    assert growing and [step for step in growing if step.startswith("SCAN") or "(removed=?)" in step] == []
