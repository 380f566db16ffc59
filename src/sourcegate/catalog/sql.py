"""SQL that both databases take."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Dialect, Integer, String, Table, TypeDecorator, bindparam, select
from sqlalchemy.dialects.postgresql import Insert, insert  # SQLite spells ON CONFLICT the same way.
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import Select
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

BY_CODE_POINT: Any = String().with_variant(String(collation="C"), "postgresql")
LARGE_ID: Any = BigInteger().with_variant(Integer(), "sqlite")


class Verbatim(TypeDecorator[str]):
    """Any text. PostgreSQL can't store NUL, so there it is written as a noncharacter and a digit."""

    impl = String
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return _escaped if dialect.name == "postgresql" else None

    def result_processor(self, dialect: Dialect, coltype: object) -> Any:
        return _unescaped if dialect.name == "postgresql" else None


def _escaped(text: str | None) -> str | None:
    return text and text.replace("\uffff", "\uffff1").replace("\0", "\uffff0")


def _unescaped(text: str | None) -> str | None:
    return text and text.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


class _Elements(FunctionElement[Any]):
    inherit_cache = True
    name = "elements"


@compiles(_Elements)
def _elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    given = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "postgresql":
        return f"json_array_elements_text(CAST({given} AS json))"
    return f"json_each({given})"


def elements(parameter: str, like: ColumnElement[Any]) -> Select[Any]:
    """The items of a JSON array, as values of a column's type."""
    value = _Elements(bindparam(parameter, type_=String)).table_valued("value").c.value
    return select(value.cast(BigInteger if isinstance(like.type, Integer) else String).label("item"))


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """`IN` a JSON array, so that one compiled statement serves lists of any length."""
    return column.in_(elements(parameter, column))


def insert_new(table: Table) -> Insert:
    return insert(table).on_conflict_do_nothing()


def upsert(table: Table, **updated: object) -> Insert:
    return insert(table).on_conflict_do_update(index_elements=table.primary_key.columns, set_=updated)
