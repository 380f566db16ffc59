"""A finished English message to Chinese: sentence by sentence, and then each value that is itself a message."""

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from sourcegate.doors.console.messages.catalogue import Fit, catalogue

# These three bound how often any character is read, so that time is linear whatever a name holds.
_DEEPEST = 16
_MOST_PIECES = 5
"""A name may hold full stops, which cut its sentence into pieces."""
_MOST_PREFIXES = 4

_ENCLOSED = r'"[^"]*"|`[^`]*`|\([^()]*\)'
_STOPS = re.compile(rf"{_ENCLOSED}|(?<! )([.?] )")
_COLONS = re.compile(rf"{_ENCLOSED}|(: )")
_PRINCIPAL = r"(?:user|group|sid|uid|gid):|everyone\b|anyone in "
_JOINS = {
    " or ": " 或 ",
    ", who are also ": "，且须同时是 ",
    ", except ": "，但不含 ",
    " (unless ": " (除非是 ",
    ", ": "、",
}
_JOIN = re.compile(f"({'|'.join(map(re.escape, _JOINS))})(?={_PRINCIPAL})")
_COUNTED = re.compile(r"([^()]+)( \(\d+\))")
_HAN = re.compile(r"[\u4e00-\u9fff]")


class _Sentence(NamedTuple):
    prefix: str
    """A path or a field, with its colon."""
    fit: Fit


def in_chinese(message: str, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return message
    cuts = [0, *(found.end() for found in _STOPS.finditer(message) if found[1]), len(message)]
    last = len(cuts) - 1

    def read(start: int, end: int) -> _Sentence | None:
        return _read(message[cuts[start] : cuts[end]].removesuffix(" ").removesuffix("."))

    @cache
    def shortest(start: int) -> tuple[int, _Sentence | None]:
        ends = range(start + 1, min(start + _MOST_PIECES, last) + 1)
        return next(((end, found) for end in ends if (found := read(start, end))), (start + 1, None))

    written, start = [], 0
    while start < last:
        end, found = shortest(start)
        # What follows a closing value, and is no sentence of ours, is the rest of that value: "group:St. Mary".
        while found and end < min(start + _MOST_PIECES, last) and not found.fit.entry.literals[-1]:
            if shortest(end)[1] or not (longer := read(start, end + 1)):
                break
            end, found = end + 1, longer
        text = message[cuts[start] : cuts[end]]
        if found:
            prefix = found.prefix and f"{found.prefix.removesuffix(': ')}："
            written.append(prefix + _write(found.fit, depth) + "。" * text.rstrip().endswith("."))
        else:
            written.append(text)
        start = end
    translated = "".join(written)
    return _principals(message) if translated == message and re.match(_PRINCIPAL, message) else translated


def starts_with_own_words(message: str) -> bool:
    """As against a name, a path or another value."""
    end = next((found.start() for found in _STOPS.finditer(message) if found[1]), len(message))
    text = message[:end].removesuffix(".")
    for _ in range(_DEEPEST):
        if not (found := _read(text)) or found.prefix:
            break
        entry, values = found.fit
        if entry.literals[0]:
            return True
        if min(entry.slots).kind not in ("s", "o", "w"):
            break
        if (text := values[0]) in catalogue().words:
            return True
    return False


def _read(text: str) -> _Sentence | None:
    best = _Sentence("", fit) if (fit := catalogue().fit(text)) else None
    for cut in islice((found.end() for found in _COLONS.finditer(text) if found[1]), _MOST_PREFIXES):
        if best and best.fit.entry.has_colon:
            break
        fit = catalogue().fit(text[cut:])
        if fit and not fit.entry.is_phrase and (not best or fit.entry.rank > best.fit.entry.rank):
            best = _Sentence(text[:cut], fit)
    return best


def _write(fit: Fit, depth: int) -> str:
    written, *others = fit.entry.chinese
    for (at, kind), after in zip(fit.entry.slots, others, strict=True):
        written = _spaced(_spaced(written, _value(fit.values[at], kind, depth)), after)
    return written


def _spaced(left: str, right: str) -> str:
    one, two = left[-1:], right[:1]
    meets_latin = (_HAN.match(one) and "!" <= two <= "~") or (_HAN.match(two) and "!" <= one <= "~")
    return f"{left} {right}" if meets_latin else left + right


def _value(value: str, kind: str, depth: int) -> str:
    match kind:
        case "s" | "o":
            return in_chinese(value, depth + 1)
        case "w" | "q":
            return _words(value)
        case "p":
            return _principals(value)
        case "l":
            return _phrase(value, "{} and {} more")
        case "c":
            return value.replace(" or ", " 或 ")
    return value


def _words(value: str) -> str:
    words = catalogue().words
    counted = [_COUNTED.fullmatch(item) for item in value.split(", ")]
    if all(counted):
        return "、".join(words.get(one[1], one[1]) + one[2] for one in counted if one)
    return words.get(value, value)


def _principals(value: str) -> str:
    parts = _JOIN.split(value)
    return "".join(_JOINS[part] if at % 2 else _phrase(part, "anyone in {}") for at, part in enumerate(parts))


def _phrase(value: str, english: str) -> str:
    """By that one entry alone, since the value is otherwise a name."""
    entry = catalogue().entries[english]
    return value if (values := entry.values(value)) is None else _write(Fit(entry, values), _DEEPEST)
