"""The English sentences in the source that the console may have to show, with `{}` where a value goes."""

import ast
import re
from functools import cache
from pathlib import Path

import sourcegate
from sourcegate.doors.console.messages.catalogue import uncapitalised

SOURCE = Path(sourcegate.__file__).parent
NEVER_SHOWN = (
    *("doors/mcp/", "doors/http/scim", "doors/http/dify", "doors/http/probes", "gateway/scim/"),
    *("gateway/evaluation/", "gateway/scheduler/alarms", "api/assembly", "prompt/", "telemetry/metrics"),
    *("telemetry/spans", "settings", "catalog/tables/"),
    *("catalog/conformance", "retrieval/conformance", "retrieval/server/conformance", "identity/conformance"),
    *("gateway/running/doctor", "doors/tools/", "doors/http/tools", "generation/", "gateway/chat"),
    # Word lists, patterns and probe texts.
    *("conflicts/amounts/", "conflicts/vocabulary", "conflicts/wording", "conflicts/statement", "conflicts/rivals"),
    *("retrieval/scales", "retrieval/terms", "search/phrasing", "text/instructions", "text/formats/visibility"),
    *("text/formats/number_formats", "text/formats/word_styles", "text/formats/runs", "doors/console/prose"),
    "doors/console/converted",
    "gateway/admin/origins",
)
NOT_MESSAGES = (
    *("json_array", "Its name's suffix", "JSON, as for", "source attributes", "CN=", "MIMEPart", "not(x:v", "--tags"),
    *("How many books", "Refunds over", "Logged at", "Traceback", "{}:{} in {}", "Remote branch", "Host key verif"),
    *(
        "GET POST",
        "--allow {}",
        "access rule",
        "dubious owner",
        "does not support shallow",
        "Attachment: ",
        "Slide {}",
        "[formula with",
    ),
    *("failed AND held", "instruction_like OR", "SHOW ", "Api key is used"),
    # `translation.py` has these, which join principals.
    *("{} (unless {})", ", who are also", ", except {}"),
)
"""How strings begin that read like messages, but are code, or are written into a document's text."""
_NO_MESSAGE_CALL = re.compile(r"re\.|_?log(ger)?\.|logging\.|.*\.(split|startswith|removeprefix|xpath)$")
_OPERATIONS = re.compile(r"gateway/operations/(?!__init__)")
"""Their summaries are for the description of the HTTP API."""
_NO_MESSAGE_KEYWORDS = {"description", "summary", "help"}
_WORDS = re.compile(r"[A-Za-z]{2}[,:]? [a-zA-Z{(]|[}\"\]] \(?[a-z]{2}|[a-z]{2} [\"`-]")
_CODE = re.compile(r"[A-Z]{4,} [A-Z{]{2}|(SELECT|PRAGMA|VACUUM|SET|Bearer) |.*([\n|\\\u4e00-\u9fff]|\(\?)", re.DOTALL)
STOP = re.compile(r"(?<! )\.(?: +|(?=\{\})|$)|(?<=\?) +|(?<=\{\}) (?=[A-Z][a-z]+ [a-z])")


def _strings(node):
    match node:
        case ast.Expr(value=ast.Constant()):  # A docstring.
            return
        case ast.keyword(arg=name) if name in _NO_MESSAGE_KEYWORDS:
            return
        case ast.Call(func=ast.Name() | ast.Attribute() as called) if _NO_MESSAGE_CALL.match(ast.unparse(called)):
            return
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from _strings(part.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)


@cache
def strings_by_file():
    files = {str(file.relative_to(SOURCE)): file for file in sorted(SOURCE.rglob("*.py"))}
    return {
        name: list(_strings(ast.parse(file.read_text("utf-8"))))
        for name, file in files.items()
        if not name.startswith(("doors/cli/", "doors/console/messages/", "catalog/migrations/"))
    }


def sentences_of(text):
    if _CODE.match(text) or text.startswith(NOT_MESSAGES):
        return []
    return [one.strip() for one in STOP.split(text) if _WORDS.search(one)]


@cache
def sentences():
    """By their uncapitalised text: each as it is written, and the first file that has it."""
    found = {}
    for name, strings in strings_by_file().items():
        for text in () if name.startswith(NEVER_SHOWN) or _OPERATIONS.match(name) else strings:
            for sentence in sentences_of(text):
                found.setdefault(uncapitalised(sentence), (sentence, name))
    return found
