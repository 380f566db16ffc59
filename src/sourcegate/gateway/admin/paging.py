"""A page of a list that is in the order of its keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar
from urllib.parse import quote, unquote

from sourcegate.api.admin import Listing
from sourcegate.api.principals import fold
from sourcegate.catalog.roster import Window

T = TypeVar("T")


def window(request: Listing) -> Window:
    """It holds one more than the page, which shows whether another follows."""
    return Window(request.find, unquote(request.after).replace("\0", ""), request.limit and request.limit + 1)


def page(keys: Sequence[str], request: Listing) -> tuple[Sequence[str], str | None]:
    """The keys of a window that are on the page, and the cursor for the next."""
    shown = keys[: request.limit]
    return shown, quote(shown[-1]) if len(shown) < len(keys) else None


def page_of(
    items: Mapping[str, T], request: Listing, searched: Callable[[str], str] = str
) -> tuple[list[T], str | None]:
    """Of items by key, where `searched` gives the part of a key that its item can be found by."""
    part, after, _ = window(request)
    keys, following = page(sorted(key for key in items if key > after and part in fold(searched(key))), request)
    return [items[key] for key in keys], following
