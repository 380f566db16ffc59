"""Dates as people type them."""

import re
import unicodedata
from datetime import date, datetime

from .errors import Invalid
from .numerals import chinese_number

_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/._年]\s*(\d{1,2})\s*[-/._月]\s*(\d{1,2})(?!\d)\s*[日号號]?[T\s]*(.*)")
_FROM_UTC = re.compile(r"\(?(?<![a-z])(?:UTC|GMT|Z)\s*([-+−–])\s*(\d{1,2})(?::?([0-5]\d))?(?![\d.:])\)?", re.IGNORECASE)
"""People mean eight hours east by UTC+8. dateutil follows POSIX, where it is eight hours west."""


def with_digits(text: str) -> str:
    """Chinese numerals as digits, as in 二〇二五年九月一日 and 第十版."""

    def digits(numeral: re.Match[str]) -> str:
        number = chinese_number(numeral[0])
        return numeral[0] if number is None else str(int(number))

    return re.sub("[○〇零一二三四五六七八九十]{1,8}", digits, text)


def read_date(typed: str) -> str:
    """A day, or a day and a time, in ISO 8601. Whatever could mean two days is refused."""
    from dateutil import parser

    text = with_digits(unicodedata.normalize("NFKC", typed).strip()[:65])
    try:
        if len(text) > 64 or not re.search(r"\d{4}", text):
            raise ValueError(text)
        text = _FROM_UTC.sub(_plain_offset, text)
        if re.search(r"(?:UTC|GMT|Z)\W*[-+]", text, re.IGNORECASE):  # Such as UTC+5.5.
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


def _plain_offset(found: re.Match[str]) -> str:
    sign, hours, minutes = found.groups("00")
    if ":" not in found.string[: found.start()] and not re.search(r"[ap]\.?m|T\d", found.string, re.IGNORECASE):
        raise ValueError(found[0])  # With no time before it, the offset would be taken for the time.
    return f"{'+' if sign == '+' else '-'}{hours:0>2}:{minutes}"


def _offset(name: str | None, seconds: int | None) -> int | None:
    # "CST" is three zones.
    if name and seconds != 0:
        raise ValueError(name)
    return seconds
