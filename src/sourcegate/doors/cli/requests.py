"""From parsed arguments, and the files that they name, to an operation's request."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from sourcegate.api import admin, assembly
from sourcegate.api.base import Group
from sourcegate.api.errors import Invalid
from sourcegate.api.fields import Fields, Model, TypedPrincipals, validate
from sourcegate.doors.cli.terminal import BadUsage
from sourcegate.gateway.operations import OPERATIONS

MAX_PROOF_BYTES = 16 * 2**20


@contextmanager
def usage() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise BadUsage(error) from None


def request_of(args: Namespace) -> BaseModel:
    return _REQUESTS.get(args.run, _request)(args)


def _request(args: Namespace, **given: object) -> BaseModel:
    return filled(OPERATIONS[args.run].request, args, **given)


def filled(model: type[Model], args: Namespace, **given: object) -> Model:
    typed = {name: value for name in model.model_fields if (value := getattr(args, name, None)) is not None}
    with usage():
        return validate(model, {**typed, **given})


class _TypedGroups(admin.Groups):
    groups: dict[Group, TypedPrincipals]


def _groups(args: Namespace) -> BaseModel:
    from sourcegate.text.plaintext import read_yaml

    try:
        groups = read_yaml(Path(args.file))
        if not isinstance(groups, dict):
            raise Invalid("expected groups with their members, such as `staff: [user:alice]`")
        if Path(args.file).suffix.lower() != ".json":
            groups = validate(_TypedGroups, {"groups": groups}).groups
        return validate(admin.Groups, {"groups": groups})
    except Invalid as error:
        raise Invalid(f"{args.file}: {error}") from None


def _glossary(args: Namespace) -> BaseModel:
    from sourcegate.text.plaintext import read_yaml

    try:
        if not isinstance(terms := read_yaml(Path(args.file)), dict):
            raise Invalid("expected terms with their meanings, such as `PTO: [paid time off, annual leave]`")
        return validate(admin.GlossaryEntries, {"glossary": terms})
    except Invalid as error:
        raise Invalid(f"{args.file}: {error}") from None


def _assembly(args: Namespace) -> BaseModel:
    from sourcegate.prompt.assembler.parse import parse
    from sourcegate.text.plaintext import decode, read_bytes

    piped, limit = args.file == "-", assembly.MAX_REQUEST_BYTES
    try:
        content = sys.stdin.buffer.read(limit + 1) if piped else read_bytes(Path(args.file), limit)
        if len(content) > limit:
            raise Invalid(f"it is over the limit of {limit // 2**20} MB. Send fewer turns")
        request = validate(assembly.Assemble, parse(decode(content)))
    except Invalid as error:
        raise Invalid(f"{'standard input' if piped else args.file}: {error}") from None
    return _request(args, **request.model_dump(exclude_unset=True, exclude={"format"} if args.format else None))


def read_text(file: str) -> str:
    from sourcegate.text.plaintext import decode, read_bytes

    try:
        return decode(read_bytes(Path(file), MAX_PROOF_BYTES))
    except Invalid as error:
        raise Invalid(f"{file}: {error}") from None


def _since(args: Namespace) -> BaseModel:
    return _request(args, since=args.since and read_text(args.since))


def _index(args: Namespace) -> BaseModel:
    if getattr(args, "watch", False) and args.dry_run:
        raise BadUsage("--watch follows changes, and --dry-run makes none. Pass one of them")
    with usage():
        return _request(args, allow=validate(Fields, {"allow": args.allow}).allow)


def _restore(args: Namespace) -> BaseModel:
    if not (args.file and args.yes) and not (args.confirm and not args.file):
        raise BadUsage("Restoring replaces the store's documents. Pass FILE --yes, or --confirm alone")
    return _request(args)


_REQUESTS: dict[str, Callable[[Namespace], BaseModel]] = {
    "index": _index,
    "source_add": _index,
    "restore": _restore,
    "group_load": _groups,
    "glossary_load": _glossary,
    "verify_log": _since,
    "assemble": _assembly,
    "verify": lambda args: _request(args, answer=sys.stdin.read() if args.answer == "-" else args.answer),
    "list_documents": lambda args: _request(args, limit=1_000_000),
}
