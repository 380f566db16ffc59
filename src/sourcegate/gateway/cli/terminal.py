"""Writing to a terminal, where a document's text or name must never act as a control sequence."""

import re
import sys

from sourcegate.errors import SourcegateError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class BadUsage(SourcegateError):
    pass


def _escaped(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid and keeps its meaning."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def line(text: object) -> str:
    """For a name, which must not start a line of its own either."""
    return str(text).replace("\n", "\\n")


def say(text: str) -> None:
    print(_escaped(text))


def complain(text: str) -> None:
    print(_escaped(line(text)), file=sys.stderr, flush=True)
