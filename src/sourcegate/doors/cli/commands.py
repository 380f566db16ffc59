"""Running a command: an operation, or one that only the command line has."""

import json
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing

from pydantic import ValidationError

from sourcegate.api import access, admin, audit, principals, reading
from sourcegate.api.errors import Invalid
from sourcegate.api.fields import validate
from sourcegate.doors.cli.requests import filled, read_text, request_of, usage
from sourcegate.doors.cli.show import show
from sourcegate.doors.cli.terminal import BadUsage, progress_bar, say
from sourcegate.gateway.operations import perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.settings import load_settings

CREATE_A_STORE = (
    "demo",
    "index",
    "source_add",
    "directory_add",
    "serve",
    "group_add",
    "group_load",
    "glossary_add",
    "glossary_load",
    "key_create",
    "user_disable",
)


def run(args: Namespace) -> int:
    with usage():
        reader = getattr(args, "reader", None)
        user = None if reader is None else principals.bare("user", reader)
        identity = Identity(principals.name(args.tenant), "cli", "owner", user)
    if args.run in _OWN:
        return _OWN[args.run](args, identity) or 0
    request = request_of(args)
    if getattr(args, "preview", False):
        args.run, request = "preview", access.Preview.model_validate({args.run: request})
    with opened(args) as store:
        if isinstance(request, admin.Index) and getattr(args, "watch", False):
            from sourcegate.doors.cli.watch import watch

            watch(store, identity, request, args.json)
            return 0
        reply = perform(store, identity, args.run, request)
    if isinstance(reply, reading.Packet) and args.format and not args.json:
        say(reply.context.rstrip("\n") if reply.blocks is None else json.dumps(reply.blocks, ensure_ascii=False))
    else:
        show(reply, args.json)
    return 0 if getattr(reply, "ok", True) and not getattr(reply, "failed", None) else 1


def opened(args: Namespace) -> closing[Store]:
    create = args.run in CREATE_A_STORE or args.run in ("prepare", "doctor") or (args.run == "restore" and args.file)
    return closing(Store(load_settings(args.store), bool(create), progress_bar))


def _eval(args: Namespace, identity: Identity) -> int:
    from sourcegate.doors.cli.evaluation import evaluate_command

    return evaluate_command(args, identity)


def _demo(args: Namespace, identity: Identity) -> int:
    from sourcegate.doors.cli.demo import demo

    with opened(args) as store:
        return demo(store, identity, args)


def _serve(args: Namespace, identity: Identity) -> None:
    from sourcegate.doors.cli.serving import console, serve

    if not 0 <= (args.port or 0) < 2**16:
        raise BadUsage("--port must be from 0 to 65535")
    exit_on_sigterm()
    with opened(args) as store:
        (serve if args.run == "serve" else console)(store, identity, args)


def _mcp(args: Namespace, identity: Identity) -> None:
    from sourcegate.doors.http.private import start_serving
    from sourcegate.doors.mcp.transports import serve_stdio

    with usage():
        limits = validate(admin.CreateKey, {"user": identity.user, "ceiling": args.ceiling, "paths": args.paths or []})
    paths = tuple(limits.paths)
    with opened(args) as store:
        start_serving(store)
        serve_stdio(store, identity._replace(door="mcp", role="reader", ceiling=limits.ceiling, paths=paths))


def _check(args: Namespace, _: Identity) -> None:
    from sourcegate.api.audit import Bundle
    from sourcegate.api.proofs.bundle import check
    from sourcegate.provenance.verifier import Verifier

    try:
        bundle = Bundle.model_validate_json(read_text(args.file))
    except ValidationError:
        raise Invalid(f"{args.file} is not a bundle. Make one with `sourcegate proof`.") from None
    say(json.dumps({"verified": True, **check(bundle, Verifier.parse(args.key))}, indent=2, ensure_ascii=False))


def _export(args: Namespace, identity: Identity) -> None:
    from sourcegate.gateway.exports import export

    request = filled(audit.Export, args)
    with opened(args) as store:
        for part in export(store, identity, request):
            say(part.removesuffix("\n"))


def exit_on_sigterm() -> None:
    """Unwinds, so that the index is flushed and the socket removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


_OWN: dict[str, Callable[[Namespace, Identity], int | None]] = {
    "demo": _demo,
    "eval": _eval,
    "check": _check,
    "export": _export,
    "serve": _serve,
    "console": _serve,
    "mcp": _mcp,
}
