"""The reader's commands."""

import json

from sourcegate.doors.cli.parser.arguments import AFTER, AS, BUDGET, DOC, Commands, arg, switch


def add_to(top: Commands) -> None:
    top.add(
        "search",
        "search",
        "find evidence for a question",
        arg("query", "the question", "QUERY"),
        AS,
        arg("--as-of", "search what was in force on this date", "DATE"),
        arg("--version", "search this version, by its label or a prefix of it", "V"),
        arg("--limit", "the most passages to return (default: the budget decides)", "N", type=int),
        BUDGET,
        arg("--format", "print what a model would be given instead: text, manifest, anthropic or passages", "F"),
        arg("--effort", "thorough adds a cross-encoder", "EFFORT"),
        switch("--explain", "also say what became of each candidate"),
        arg("--filter", 'JSON, such as {"path": "handbook/hr", "metadata.team": "legal"}', "JSON", type=json.loads),
    )
    top.add(
        "fetch",
        "fetch",
        "open a citation",
        arg("citation", "as a search gave it", "CITATION"),
        AS,
        arg("--around", "passages to add on each side", "N", type=int),
        switch("--section", "add the rest of its section"),
        BUDGET,
    )
    in_document = (
        DOC,
        AS,
        arg("--section", "only this heading, and those under it", "HEADING"),
        arg("--as-of", "read what was in force on this date", "DATE"),
        arg("--version", "read this version, by its label or a prefix of it", "V"),
        BUDGET,
    )
    top.add("read", "read", "read a document or a section, by pages", *in_document, AFTER)
    exact = switch("--exact", "use exact sentences, even if there is a language model")
    top.add("summarize", "summarize", "summarise a document or a section, with citations", *in_document, exact)
    top.add(
        "list",
        "list_documents",
        "list the documents that a user may read",
        AS,
        arg("--path", "only this folder", "PATH"),
        arg("--query", "only those whose title or name has these words, best first", "TEXT"),
    )
    top.add(
        "verify",
        "verify",
        "check an answer's citations; exits 1 unless all hold",
        arg("answer", "the answer, or - to read it from standard input", "ANSWER"),
        AS,
        arg("--receipt", "of the reply that it rests on (default: the user's latest 200)", "RECEIPT"),
    )
    top.add(
        "assemble",
        "assemble",
        "build a whole prompt within a window",
        arg("file", "the request, in JSON or YAML, or - to read it from standard input", "FILE"),
        AS,
        arg("--format", "openai, anthropic or yaml (default: the file's, or openai)", "F"),
    )
    top.add(
        "proof",
        "proof",
        "turn a receipt into a bundle that verifies offline",
        arg("receipt", "of one of the user's replies", "RECEIPT"),
        AS,
    )
    topic = arg("--query", "only changes on this topic", "QUERY")
    top.add(
        "history",
        "history",
        "list a document's versions; with --query, which ones changed a topic",
        DOC,
        AS,
        topic,
        BUDGET,
    )
    edition = "a version's label, a date, or today"
    top.add(
        "diff",
        "diff",
        "show what changed between two versions",
        DOC,
        arg("old", edition, "OLD"),
        arg("new", edition, "NEW"),
        AS,
        topic,
        AFTER,
        BUDGET,
    )
