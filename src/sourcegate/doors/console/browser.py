"""What keeps a browser from being turned against the console."""

import re
from urllib.parse import quote, urlsplit

from fastapi import Request

from sourcegate.api.errors import Forbidden

HOME = "/console"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    # With `no-referrer`, a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_OURS = re.compile(r"/(console|cite)(/(?!(\.|%2[eE]){2}(\?|$))[\w%:.~-]+)?(\?[!-~]*)?", re.ASCII)


def here(request: Request) -> str:
    """Without the public address's prefix, as every path is until it is written into a page or a header."""
    query = request.scope["query_string"]
    return quote(request.scope["path"]) + (f"?{quote(query, safe='%&=+')}" if query else "")


def local(target: str | None) -> str:
    """`target` if it is a page of the console, so that no link can redirect through us to elsewhere."""
    return target if target and _OURS.fullmatch(target) else HOME


def from_elsewhere(request: Request) -> bool:
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def check_form(request: Request, address: str) -> None:
    """Browsers say where a form came from, in headers that no page can set. Without either, it is refused."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:
        hosts = (request.headers.get("host"), urlsplit(address).netloc)
        ours = request.headers.get("origin", "").partition("://")[2] in filter(None, hosts)
    if not ours:
        raise Forbidden("This form was sent from another site. Open the console, and send it from there.")
