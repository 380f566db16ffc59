"""`sourcegate demo`: a school library, searched through the same operations as any other store."""

import json
import shlex
import shutil
import sys
from argparse import Namespace
from datetime import datetime
from pathlib import Path
from typing import Any

from sourcegate.api.errors import Invalid
from sourcegate.doors.cli.show import show
from sourcegate.doors.cli.terminal import say
from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity

LIBRARY = Path(__file__).with_name("library")
SOURCE = "library"
STUDENT, LIBRARIAN = "student", "librarian"
LOANS = "How many books may a student borrow?"
CABINET = "Where is the key to the cabinet kept?"


def demo(store: Store, identity: Identity, args: Namespace) -> int:
    steps = []

    def do(operation: str, user: str | None = None, **request: object) -> Any:
        return perform(store, identity._replace(user=user), operation, OPERATIONS[operation].request(**request))

    def tell(title: str, reply: Any) -> None:
        steps.append({"step": title, "reply": reply.model_dump(mode="json")})
        if not args.json:
            say(f"\n== {title}\n")
            show(reply)

    folder = store.folder / "demo" / SOURCE
    if any(source.location != str(folder.resolve()) for source in do("status").sources):
        raise Invalid(f"{store.folder} holds your own documents. Pass --store with a new folder for the demo.")
    year = datetime.now(store.catalog.zone).year
    _unpack(folder, year)
    do("group_add", group="librarians", members=[f"user:{LIBRARIAN}"])
    tell("A school library is indexed", do("index", path=str(folder)))
    last_year = f"{year - 1}-06-01"
    for title, user, query, as_of in (
        ("A student gets the rule in force", STUDENT, LOANS, None),
        (f"As of {last_year}, the old rule", STUDENT, LOANS, last_year),
        ("The same in Chinese", STUDENT, "学生一次可以借几本书？", None),
        ("A librarian gets the internal record", LIBRARIAN, CABINET, None),
        ("A student never does", STUDENT, CABINET, None),
        ("Two notices disagree, and both come back", STUDENT, "What is the fine for an overdue book?", None),
        ("What the documents don't cover is not found", STUDENT, "Who won the football World Cup in 1998?", None),
    ):
        tell(f"{title}: {query}", do("search", user, query=query, as_of=as_of, limit=1))
    tell("The log shows it all", do("entries", limit=12))
    tell("And it verifies", do("verify_log"))
    say(
        json.dumps({"store": str(store.folder), "steps": steps}, ensure_ascii=False)
        if args.json
        else _next_steps(args, folder)
    )
    return 0


def _unpack(folder: Path, year: int) -> None:
    """The second edition starts this year, whichever year that is."""
    if not folder.exists():
        partial = shutil.copytree(LIBRARY, folder.with_suffix(".new"), dirs_exist_ok=True)
        for file in partial.rglob("*.md"):
            file.write_text(file.read_text("utf-8").replace("THIS-YEAR", str(year)), "utf-8")
        partial.rename(folder)


def _next_steps(args: Namespace, folder: Path) -> str:
    program = "sourcegate" if shutil.which("sourcegate") or sys.argv[0].endswith(".py") else shlex.quote(sys.argv[0])
    options = [
        *(["--store", args.store] if args.store else []),
        *(["--tenant", args.tenant] if args.tenant != "default" else []),
    ]
    commands = (
        f'search "When is the library open?" --as {STUDENT}',
        f"access explain {STUDENT} {SOURCE}/staff/internal-record.md",
        f"index {shlex.quote(str(folder))}",
        f"key create --user {STUDENT}",
        "serve",
        f"console --as {STUDENT}",
    )
    lines = "\n".join(f"  {program} {command} {shlex.join(options)}".rstrip() for command in commands)
    last = "The last command opens all of this in a browser."
    return f"\n== Try next\n\nThe documents are in {folder}: edit one, and index it again. {last}\n\n{lines}"
