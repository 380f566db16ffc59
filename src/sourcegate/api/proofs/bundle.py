"""A receipt as a bundle that proves, offline and with the public key alone, what was asked and served."""

from json import loads
from typing import Any

from ..audit import Bundle
from ..errors import tampered
from .leaves import leaf, salted
from .merkle import leaf_hash, root_from_path
from .notes import Verifier


def check(bundle: Bundle, verifier: Verifier) -> dict[str, Any]:
    """What the bundle proves. One that proves nothing raises."""
    checkpoint = verifier.open(bundle.checkpoint)
    try:
        index, path = int(str(bundle.leaf["seq"])), [bytes.fromhex(sibling) for sibling in bundle.path]
        if root_from_path(leaf_hash(leaf(bundle.leaf)), index, checkpoint.size, path) != checkpoint.root:
            raise tampered("the entry is not in the log that the checkpoint signs")
        for part, opening in (("query", bundle.query), ("reply", bundle.reply)):
            if opening and salted(bytes.fromhex(opening.salt), opening.text) != bundle.leaf[f"{part}_hash"]:
                raise tampered(f"the {part} is not the one that was recorded")
    except (ValueError, KeyError, TypeError) as error:
        raise tampered(f"the bundle is damaged ({error})") from None
    proved = {name: value for name, value in loads(leaf(bundle.leaf)).items() if not name.endswith("_hash")}
    return {**proved, "query": bundle.query and bundle.query.text, **(loads(bundle.reply.text) if bundle.reply else {})}
