"""The commands and their arguments. It imports nothing heavy, so that --help is instant."""

import argparse
from functools import cache
from typing import NoReturn

from sourcegate.doors.cli.parser import auditing, content, people, reading
from sourcegate.doors.cli.parser.arguments import AS, BUDGET, LIMITS, Commands, arg, switch


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "--pass" in message and message.startswith("unrecognized"):
            message = "a password is never typed here. Pass --password-env NAME or --password-file FILE"
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("sourcegate"))
        parser.exit()


@cache
def build_parser() -> Parser:
    parser = Parser(
        prog="sourcegate", description="Cited evidence that the caller may read, from the version in force."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version of Sourcegate")
    top = Commands(parser)
    top.add("demo", "demo", "index a bundled school library and show what Sourcegate does")
    content.add_to(top)
    reading.add_to(top)
    people.add_to(top)
    top.add(
        "serve",
        "serve",
        "serve HTTP and MCP, and keep sources and directories in step",
        arg("--port", "default: 8420", "N", type=int),
        arg("--host", "default: 127.0.0.1", "ADDRESS", default="127.0.0.1"),
    )
    top.add(
        "console",
        "console",
        "serve on this machine alone, and open the console in a browser, signed in with every role",
        arg("--as", "the user to sign in as (default: your login)", "USER", dest="reader"),
        arg("--port", "default: 8420, or any if that is taken", "N", type=int),
        switch("--no-browser", "only print the link"),
    )
    top.add("mcp", "mcp", "serve MCP on stdio, as one user", AS, *LIMITS)
    auditing.add_to(top.group("audit", "read and check the log"))
    top.add("backup", "backup", "write the whole store to one file, while it serves", arg("file", "the backup", "FILE"))
    top.add(
        "restore",
        "restore",
        "put a backup back, undoing no revocation that the store knows of",
        arg("file", "the backup", "FILE", nargs="?"),
        switch("--yes", "confirm that today's documents are to be replaced"),
        switch("--confirm", "after restoring into an empty store: accept its keys, and tokens, again"),
    )
    top.add(
        "prepare",
        "prepare",
        "download and export the models now, so that no network is needed later",
        switch("--thorough", "the cross-encoder too"),
    )
    top.add(
        "doctor",
        "doctor",
        "check the database, Qdrant and the identity provider, touching none of their data; exits 1 on a failure",
        arg("--token-file", "also try the user's access token in this file", "FILE"),
    )
    top.add("status", "status", "show each source, its last sync and its failures")
    top.add(
        "reindex",
        "reindex",
        "build Qdrant again from the catalog, while the old index goes on serving",
        arg("--model", "embed everything with this model first, and change to it", "MODEL"),
        switch("--if-due", "only if enough has changed since the last build"),
    )
    top.add(
        "eval",
        "eval",
        "measure relevance, leaks and speed; exits 1 on a leak or a regression",
        arg("path", "a .jsonl of questions for this store, or a BEIR folder", "PATH"),
        BUDGET,
        arg("--effort", "thorough adds a cross-encoder", "EFFORT"),
        arg("--every", "ask only every Nth question", "N", type=int),
        switch("--ablate", "also measure with each stage taken out"),
        switch("--plain", "compare with plain RAG even on a large store, or a BEIR folder"),
        arg("--baseline", "an earlier --json result to compare with", "FILE"),
    )
    return parser
