"""What a page is made of."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sourcegate.doors.console.visit import Visit

Facts = dict[str, Any]
"""A template's variables. With `refresh`, the browser loads the page again after a moment."""
PAGE_SIZE = 50


class Download(NamedTuple):
    name: str
    text: str
    media_type: str = "text/plain"


class Notice(NamedTuple):
    """An action has been done. The browser is sent to a page, which says so."""

    key: str | None
    """Of a string."""
    values: Mapping[str, object] = {}
    notes: Sequence[str] = ()
    """The operation's own."""
    at: str | None = None
    """A path with its query, if it is not that of the page that the form was on."""


class Shown(NamedTuple):
    """An action's own page: a question before it goes on, or a secret that must not be stored."""

    template: str
    facts: Facts


Action = Callable[[Visit], Notice | Shown]
"""If it is refused for what was typed, its page is shown again with the form as it was."""


class Page(NamedTuple):
    path: str
    facts: Callable[[Visit], Facts | Download]
    """Its name is that of the template."""
    role: str | None
    """None if every role has a part of it."""
    tab: str
    """The menu lists the pages whose `facts` have the name of their tab."""
    actions: tuple[Action, ...] = ()
    """A form posts to its page's address, and names one of these functions in the field `do`."""
    within_paths: bool = False
    """It stands for its tab where the administrator's key is limited to folders."""
