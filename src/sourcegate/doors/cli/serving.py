"""`sourcegate serve`, and `sourcegate console`, which also signs a browser in."""

import getpass
import socket
import sys
import webbrowser
from argparse import Namespace
from html import escape
from threading import Thread

from sourcegate.api.errors import Unavailable
from sourcegate.api.principals import bare
from sourcegate.doors.cli.terminal import say
from sourcegate.doors.http import server
from sourcegate.gateway.sessions import TICKET_MINUTES, ticket_for
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.settings import DEFAULT_PORT

LOOPBACK = "127.0.0.1"


def serve(store: Store, identity: Identity, args: Namespace) -> None:
    with server.listen(args.host, DEFAULT_PORT if args.port is None else args.port) as listener:
        server.serve(store, identity.tenant, listener, lambda address: _tell(f"The console is at {address}/console"))


def console(store: Store, identity: Identity, args: Namespace) -> None:
    owner = identity._replace(user=identity.user or bare("user", getpass.getuser()))
    # The browser comes straight here, past any proxy, and no provider knows this address.
    store.settings = store.settings.model_copy(update={"public_url": None, "oidc_client_id": None})

    def announce(address: str) -> None:
        link = f"{address}/console/enter?ticket={ticket_for(store, owner)}"
        _tell(f"This link signs you in as {owner.user}, once, within {TICKET_MINUTES} minutes. Ctrl-C stops.\n{link}")
        if not args.no_browser:
            # Through a file, since any user of this machine can read a browser's arguments.
            page = store.folder / "console.html"
            page.write_text(f'<meta http-equiv="refresh" content="0;url={escape(link)}">', "utf-8")
            store.closing.callback(page.unlink, missing_ok=True)
            Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()

    with _listen(args.port) as listener:
        server.serve(store, identity.tenant, listener, announce, lasting=False)


def _listen(port: int | None) -> socket.socket:
    if port is not None:
        return server.listen(LOOPBACK, port)
    try:
        return server.listen(LOOPBACK, DEFAULT_PORT)
    except Unavailable:
        return server.listen(LOOPBACK, 0)


def _tell(text: str) -> None:
    say(text)
    sys.stdout.flush()
