"""Reading a checkpoint that was kept elsewhere. A bad copy of it, or the wrong one, says nothing about the log."""

import re
import unicodedata
from base64 import b64decode
from contextlib import suppress
from urllib.parse import unquote

from sourcegate.api.errors import Invalid, tampered
from sourcegate.api.proofs.notes import KEY_ID_SIZE, Checkpoint
from sourcegate.catalog import log as stored
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.provenance.log import Log

_QUOTING = re.compile(r"^[\s>|#]+|\\r|\\n", re.MULTILINE)
_ORIGIN = r"sourcegate/([A-Za-z0-9_.~%-]+)/[0-9a-f]{16}"
# Matched with all white space removed. The root's fixed length is what parts it from the size.
_BODY = re.compile(rf"({_ORIGIN})([0-9]{{1,19}})([A-Za-z0-9+/]{{43}}=)")
_SIGNATURE = r"([A-Za-z0-9+/]{91}=)"


def read_pasted(db: Connection, log: Log, tenant: str, pasted: str) -> Checkpoint:
    """It may have been indented, quoted, wrapped, saved as JSON, or had its dash and its line ends changed."""
    text = _squeezed(pasted)
    body = _BODY.search(text)
    line = body and re.compile(re.escape(body[1]) + _SIGNATURE).search(text, body.end())
    if not body or not line:
        raise Invalid(
            "That is not a whole checkpoint, so the log was not checked. "
            "Copy all of it, from `sourcegate/` to the `=` that ends its last line."
        )
    checkpoint, signed = Checkpoint(body[1], int(body[3]), b64decode(body[4])), b64decode(line[1])
    verifier, head = log.verifier(db, checkpoint.origin), stored.head(db, tenant)
    if verifier.signs(checkpoint.text(), signed[KEY_ID_SIZE:]):
        if (other := unquote(body[2])) != tenant:
            raise Invalid(f'That checkpoint is of the tenant "{other}", not "{tenant}". Use one of this tenant\'s.')
        return checkpoint
    if signed[:KEY_ID_SIZE] == verifier.key_id():
        raise Invalid(
            "That checkpoint does not match its own signature, so the log was not checked. "
            "Some of it was changed on the way. Copy it again from where it is kept."
        )
    if head and head.origin == checkpoint.origin:
        raise tampered("the checkpoint names this log, but another key signed it: the log's key was replaced")
    raise Invalid(
        "That checkpoint is another store's: it has another log's name and key. Use one of this store's. "
        "If it did come from this store, the whole log and its key have been replaced."
    )


def _squeezed(pasted: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        pasted = str(load(pasted)["checkpoint"])
    unquoted = _QUOTING.sub("", unicodedata.normalize("NFKC", pasted).replace("\r", "\n"))
    return "".join(char for char in unquoted if not char.isspace() and unicodedata.category(char) != "Cf")
