"""The commands for sources, directories, documents and what is found in them."""

import argparse

from sourcegate.doors.cli.parser.arguments import DOC, MEMBER, YES, Commands, arg, switch

_RULES = (
    arg("--allow", f"who may read: {MEMBER}, or everyone; repeatable", "PRINCIPAL", action="append", default=[]),
    arg("--rules", "the rules file (default: sourcegate.yaml in the folder)", "FILE"),
)
_FORCE = switch("--force", "withdraw most of a source, or go on without its rules file")
_DRY_RUN = switch("--dry-run", "show each file's id, dates and readers, and change nothing")
_LOGIN = (
    arg("--user", "the account to sign in with", "LOGIN"),
    arg("--password-env", "the environment variable that holds its password", "NAME"),
    arg("--password-file", "or the file that does", "FILE"),
)
_CA_FILE = arg("--ca-file", "the authority that signed the server's certificate (default: the system's)", "FILE")
_PAGE = arg("--page", "which page of 100", "N")
_EVERY = arg("--every", "how often `serve` syncs it: 30s, 15m (default), 24h or never", "TIME")


def add_to(top: Commands) -> None:
    top.add(
        "index",
        "index",
        "make a source match a folder, a file, or a .jsonl of records",
        arg("path", "a folder, a file, or a .jsonl of records", "PATH"),
        *_RULES,
        arg("--source", "the source's name (default: that of PATH)", "NAME"),
        _DRY_RUN,
        switch("--watch", "keep running, and follow changes"),
        _FORCE,
    )
    _sources(top)
    _directories(top.group("directory", "take users and groups from LDAP or Active Directory"))
    top.add("delete", "delete", "withdraw documents", arg("id", "a document's id", "DOC", nargs="+"))
    top.add("erase", "erase", "remove a document and all its versions for good", DOC, YES)
    top.add(
        "flagged",
        "flagged",
        "list passages that read like instructions to a model",
        switch("--dismissed", "those whose flag was dismissed"),
    )
    _passages(top)
    top.add(
        "conflicts",
        "conflicts",
        "find documents in force that disagree",
        arg(
            "--judge",
            "also have the language model read likely pairs",
            dest="run",
            action="store_const",
            const="conflict_judge",
        ),
        arg("--pairs", "with --judge, the most for it to read in this run (default: 100)", "N", type=int),
    )
    _settling(top.group("conflict", "settle a conflict, for as long as neither passage changes"))
    _glossary(top.group("glossary", "tell searches which words mean the same"))


def _sources(top: Commands) -> None:
    source = top.group("source", "register, check, list and remove sources")
    source.add(
        "add",
        "source_add",
        "register a source, or change its settings; `sync` and `serve` then run it",
        arg("source", "its name, with which its documents' ids begin", "NAME"),
        arg("path", "a folder, a file, a .jsonl of records, smb://HOST/SHARE, s3://BUCKET or git+URL", "LOCATION"),
        *_RULES,
        arg(
            "--permissions",
            "source: its own ACLs say who may read, and rules narrow (default for a share)",
            choices=("source", "rules"),
        ),
        _EVERY,
        arg("--max-age", "close it if no sync has confirmed it for so long (default: 24h for its own ACLs)", "TIME"),
        *_LOGIN,
        _CA_FILE,
        arg(
            "--directory",
            "a share's directory: its name, or a URL to add it by",
            "DIRECTORY",
            dest="directories",
            action="append",
        ),
        arg("--folders", "whether a share checks the folders on the way to a file", choices=("checked", "bypassed")),
        arg("--endpoint", "the address of a service that speaks S3's API", "URL"),
        arg("--branch", "a repository's branch (default: its main one)", "BRANCH"),
        arg("--history", "make a repository's commits dated versions", action=argparse.BooleanOptionalAction),
        arg("--tags", "or the tags that match, such as 'v*'", "GLOB"),
        switch("--force", "move it to another location, or go on without its rules file"),
    )
    source.add(
        "check",
        "source_check",
        "ask the source itself who may open what; exits 1 on a disagreement",
        arg("name", "a source", "NAME"),
        *_LOGIN,
    )
    source.add(
        "show",
        "source_show",
        "list one source's failures, closed documents, runs or documents",
        arg("name", "a source", "NAME"),
        arg("--part", "which (default: failures)", choices=("failures", "closed", "runs", "documents")),
        _PAGE,
    )
    source.add("list", "source_list", "list sources, with their rules and last run")
    source.add(
        "remove", "source_remove", "forget a source, and withdraw its documents", arg("name", "a source", "NAME"), YES
    )
    top.add(
        "sync", "sync", "run sources now", arg("name", "a source (default: all)", "NAME", nargs="?"), _DRY_RUN, _FORCE
    )


def _directories(directory: Commands) -> None:
    force = switch("--force", "accept that most of its users or groups are gone")
    directory.add(
        "add",
        "directory_add",
        "register a directory, or change its settings, and read it",
        arg("name", "a short name for it", "NAME"),
        arg("url", "ldaps://HOST or ldap://HOST, with /BASE if need be", "URL"),
        *_LOGIN,
        _CA_FILE,
        _EVERY,
        arg("--max-age", "its groups grant nothing if no sync has confirmed them for so long (default: 24h)", "TIME"),
        force,
    )
    some = arg("name", "a directory (default: all)", "NAME", nargs="?")
    directory.add("sync", "directory_sync", "read directories now", some, force)
    directory.add("list", "directory_list", "list directories, and grants that match nobody")
    directory.add("remove", "directory_remove", "forget a directory", arg("name", "a directory", "NAME"), YES)


def _passages(top: Commands) -> None:
    cited = arg("citation", "the passage's citation", "CITATION")
    flag = top.group("flag", "say whether a flagged passage is an instruction")
    flag.add("dismiss", "flag_dismiss", "say that it is none", cited)
    flag.add("reopen", "flag_reopen", "flag it again", cited)
    top.add("withhold", "passage_withhold", "serve a passage to nobody, in any version or copy", cited)
    top.add("release", "passage_release", "serve a withheld passage again", cited)
    top.add("withheld", "withheld", "list the passages that are withheld")


def _settling(conflict: Commands) -> None:
    resolution = arg("--resolution", "unresolved (default), authority, settled or dismissed", "R")
    conflict.add("scan", "conflict_scan", "find conflicts, and keep them for `conflict list` and the console")
    conflict.add("list", "conflict_list", "list those that the last scan found", resolution, _PAGE)
    sides = arg("citations", "the citations of the two passages", "CITATION", nargs=2)
    winner, loser = arg("winner", "the citation that holds", "WINNER"), arg("loser", "the other", "LOSER")
    conflict.add("settle", "conflict_settle", "name the side that wins", winner, loser)
    conflict.add("dismiss", "conflict_dismiss", "say that they don't conflict", sides)
    conflict.add("reopen", "conflict_reopen", "take back either", sides)


def _glossary(glossary: Commands) -> None:
    term = arg("term", "a word, a phrase or an acronym", "TERM")
    meanings = arg("meanings", "another way to say it", "MEANING", nargs="+")
    glossary.add("add", "glossary_add", "add a term, or meanings to one", term, meanings)
    glossary.add("load", "glossary_load", "replace the terms that a file lists", arg("file", "YAML or JSON", "FILE"))
    glossary.add("list", "glossary_list", "list the terms")
    glossary.add("remove", "glossary_remove", "remove a term", term)
