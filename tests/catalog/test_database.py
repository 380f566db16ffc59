from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from sourcegate.catalog.backends import Sqlite
from sourcegate.catalog.database import MIGRATIONS, SCHEMA, Catalog
from sourcegate.catalog.tables.content import stores


def test_the_migrations_build_the_tables_that_the_code_declares(tmp_path):
    with Catalog(Sqlite(tmp_path / "catalog.sqlite3"), "model", lambda: "UTC").read() as db:
        assert compare_metadata(MigrationContext.configure(db), stores.metadata) == []
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == SCHEMA


def test_another_model_is_an_error(site, monkeypatch):
    site.publish({"a.md": "Some text."})
    monkeypatch.setenv("SOURCEGATE_MODEL", "other/model")
    result = site.run("search", "text", "--as", "ann")
    assert result.status == 1
    assert "not other/model" in result.err


def test_the_stores_files_are_the_owners_alone(site):
    site.publish({"a.md": "Some text."})
    assert [path for path in (site.store, *site.store.rglob("*")) if path.stat().st_mode & 0o077] == []
