"""The auditor's commands."""

from sourcegate.doors.cli.parser.arguments import DOC, YES, Commands, arg


def add_to(audit: Commands) -> None:
    selection = (
        arg("--user", "only this user's", "USER"),
        arg("--agent", "only this agent's", "NAME"),
        arg("--document", "only those that served or changed this document", "DOC"),
        arg("--action", "such as search, fetch or index", "ACTION"),
        arg("--outcome", "such as found, weak, not_found or refused; or several, with commas", "OUTCOME"),
        arg("--since", "only from this date", "DATE"),
        arg("--until", "only up to this date", "DATE"),
    )
    receipt = arg("receipt", "a receipt, or an entry's number", "RECEIPT")
    page = arg("--page", "default: 1", "N", type=int)
    audit.add(
        "list",
        "entries",
        "list the latest entries",
        *selection,
        arg("--before", "only entries before this number", "SEQ", type=int),
        arg("--limit", "default: 50", "N", type=int),
    )
    audit.add("totals", "totals", "count entries by action and outcome", *selection)
    audit.add(
        "unanswered",
        "unanswered",
        "list what was searched for in vain, grouped by meaning, the most often asked first",
        *selection[-2:],
        arg("--limit", "default: 50", "N", type=int),
        arg("--examples", "wordings and entries of each question; default: 5", "N", type=int),
    )
    audit.add(
        "find",
        "find_ids",
        "find a document's id, withdrawn or not",
        arg("part", "words, each within its id or a former one", "PART"),
        arg("--limit", "default: 50", "N", type=int),
        page,
    )
    audit.add("show", "entry", "show one entry", receipt)
    audit.add(
        "verify",
        "verify_log",
        "check that the log and the stored text have not been touched",
        arg("--since", "also that the log only grew since this checkpoint", "FILE"),
    )
    audit.add("checkpoint", "checkpoint", "print a signed checkpoint, to keep elsewhere")
    audit.add(
        "exposure",
        "exposure",
        "show who was given a document, and whether they still may read it",
        DOC,
        selection[0],
        arg("--limit", "people on a page; default: all", "N", type=int),
        page,
    )
    audit.add(
        "replay",
        "replay",
        "rebuild what an entry served",
        receipt,
        arg("--as", "show the text that this user may read", "USER", dest="reader"),
    )
    audit.add("export", "export", "print the log", *selection, arg("--format", "jsonl (default), csv or prov", "F"))
    audit.add(
        "check",
        "check",
        "check a bundle from `proof`, with no store",
        arg("file", "the bundle", "FILE"),
        arg("--key", "the log's public key", "KEY", required=True),
    )
    audit.add(
        "erase-queries",
        "erase_queries",
        "remove queries from the log for good",
        selection[0],
        arg("--before", "only those from before this date", "DATE"),
        YES,
    )
