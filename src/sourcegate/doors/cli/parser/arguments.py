"""Declaring a command, and the arguments that several take."""

import argparse
from typing import Any


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._commands.add_parser(name, help=summary, description=summary))

    def add(self, name: str, run: str, summary: str, *arguments: tuple[str, dict[str, Any]]) -> None:
        """`run` names an operation or a function in `commands`; the arguments fill its request by name."""
        command = self._commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run)
        for flag, options in (*arguments, *_COMMON):
            command.add_argument(flag, **options)


def arg(flag: str, summary: str, metavar: str | None = None, **options: Any) -> tuple[str, dict[str, Any]]:
    return flag, {"help": summary, **({"metavar": metavar} if metavar else {}), **options}


def switch(flag: str, summary: str) -> tuple[str, dict[str, Any]]:
    return arg(flag, summary, action="store_true")


_COMMON = (
    arg("--store", "the store's folder (default: $SOURCEGATE_STORE, or .sourcegate)", "DIR"),
    arg("--tenant", "the tenant (default: default)", "NAME", default="default"),
    switch("--json", "print JSON"),
)
MEMBER = "user:NAME or group:NAME"
AS = arg("--as", "the user to read as", "USER", dest="reader", required=True)
BUDGET = arg("--budget", "the most tokens to return", "TOKENS", type=int)
AFTER = arg("--after", "the `next` of the page before", "CURSOR")
DOC = arg("document", "a document's id", "DOC")
YES = arg("--yes", "confirm what can't be undone", action="store_true", required=True)
LIMITS = (
    arg("--ceiling", "the highest sensitivity to hand out: public, internal, confidential or restricted", "LEVEL"),
    arg("--path", "hand out only what is in this folder; repeatable", "PATH", dest="paths", action="append"),
)
