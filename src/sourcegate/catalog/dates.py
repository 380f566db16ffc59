"""Dates as people type them, as they are stored (ISO 8601), and as clock times (milliseconds)."""

import re
import time
import unicodedata
from datetime import UTC, date, datetime, timedelta, tzinfo

from dateutil import parser

from sourcegate.errors import Invalid

# Qdrant compares ranges as doubles, which hold whole numbers exactly up to 2**53.
BEGINNING = -(2**52)
FOREVER = 2**52
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SHOWN = (datetime.max.replace(tzinfo=UTC) - EPOCH) // timedelta(milliseconds=1)

_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/._年]\s*(\d{1,2})\s*[-/._月]\s*(\d{1,2})(?!\d)\s*[日号號]?[T\s]*(.*)")


def now() -> int:
    return time.time_ns() // 1_000_000


def with_digits(text: str) -> str:
    """Chinese numerals as digits, as in 二〇二五年九月一日 and 第十版."""

    def digits(numeral: re.Match[str]) -> str:
        from cn2an import cn2an

        try:
            return str(int(cn2an(re.sub("[○〇]", "零", numeral[0]), "normal")))
        except ValueError:
            return numeral[0]

    return re.sub("[○〇零一二三四五六七八九十]{1,8}", digits, text)


def read_date(typed: str) -> str:
    """A day, or a day and a time, in ISO 8601. Whatever could mean two days is refused."""
    text = with_digits(unicodedata.normalize("NFKC", typed).strip()[:65])
    try:
        if len(text) > 64 or not re.search(r"\d{4}", text):
            raise ValueError(text)
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day, clock = found.groups()
            text = f"{date(int(year), int(month), int(day))} {clock}"
        elif text.isdigit():
            text = date.fromisoformat(text).isoformat()
        # Parsed against two different defaults, the parts that were left out differ.
        first = parser.parse(text, default=datetime(2001, 1, 1, 0), tzinfos=_offset)
        second = parser.parse(text, default=datetime(2002, 3, 2, 1), tzinfos=_offset)
        other = first if text[:4].isdigit() else parser.parse(text, dayfirst=True, tzinfos=_offset)
        if first.date() != second.date() or first.year < 1000:
            raise ValueError(text)
        written = first.isoformat() if first.hour == second.hour else first.date().isoformat()
    except (ValueError, OverflowError):
        raise Invalid(f'"{typed}" is not a date. Write year, month and day, like 2025-09-01') from None
    if other.date() != first.date():
        raise Invalid(f'"{typed}" could be {first.date()} or {other.date()}. Write the one that you mean')
    return written


def _offset(name: str | None, seconds: int | None) -> int | None:
    # "CST" is three zones, and dateutil reads "GMT+8" with the POSIX sign, as eight hours west.
    if name and seconds != 0:
        raise ValueError(name)
    return seconds


def start_of(written: str, zone: tzinfo) -> int:
    moment = datetime.fromisoformat(written)
    return (moment.replace(tzinfo=moment.tzinfo or zone) - EPOCH) // timedelta(milliseconds=1)


def end_of(written: str, zone: tzinfo) -> int:
    """The first moment after it: a day as an end includes that whole day."""
    if "T" in written:
        return start_of(written, zone)
    day = date.fromisoformat(written)
    return FOREVER if day == date.max else start_of((day + timedelta(days=1)).isoformat(), zone)


def moment_of(as_of: str | None, zone: tzinfo, clock: int) -> int:
    """The time that a question is about: the start of that day, or this moment if the day is today."""
    if as_of is None or start_of(as_of, zone) <= clock < end_of(as_of, zone):
        return clock
    return start_of(as_of, zone)


def show(moment: int, zone: tzinfo, precision: str = "seconds") -> str:
    time = EPOCH + timedelta(milliseconds=min(moment, _LAST_SHOWN))
    return time.astimezone(zone if time.year < date.max.year else UTC).isoformat(timespec=precision)


def show_end(moment: int, zone: tzinfo) -> str:
    """The inverse of `end_of`."""
    last_day = show(moment - 1, zone)[:10]
    return last_day if end_of(last_day, zone) == moment else show(moment, zone)
