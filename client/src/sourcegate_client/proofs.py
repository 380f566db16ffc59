"""Checking a proof with no gateway at hand."""

from typing import Any

from pydantic import ValidationError

from sourcegate_client import ed25519
from sourcegate_client.api.audit import Bundle
from sourcegate_client.api.errors import Invalid
from sourcegate_client.api.proofs import notes
from sourcegate_client.api.proofs.bundle import check


class _Verifier(notes.Verifier):
    def signs(self, text: str, signature: bytes) -> bool:
        return ed25519.verifies(self.key, text.encode(), signature)


def check_proof(bundle: Bundle | str | bytes, public_key: str) -> dict[str, Any]:
    """What a bundle, or its JSON, proves: who asked what and when, and what was `served`. Or raises `Tampered`."""
    try:
        parsed = bundle if isinstance(bundle, Bundle) else Bundle.model_validate_json(bundle)
    except ValidationError:
        raise Invalid("That is not a bundle. Make one with `proof`.") from None
    return check(parsed, _Verifier.parse(public_key))
