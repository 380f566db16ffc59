"""What operations say, in the console's language.

Operations speak English, and the catalog stores it, so a message is translated from its finished text.
"""

import re

from sourcegate.api.errors import sentence
from sourcegate.doors.console.messages.translation import in_chinese, starts_with_own_words

_PLAIN_WORD = re.compile(r"(?!supersedes |match )[a-z']+\b(?![_:])")
"""A key of the rules file keeps its case too."""
_OBLIGATION = re.compile(r"(?:may|must|must not|need not) against ")


def said(language: str, message: str) -> str:
    """As a sentence, in plain text. What the catalogue doesn't know stays in English."""
    if not (message := message.strip()):
        return ""
    if language == "zh" and (translated := in_chinese(message)) != message:
        return translated if translated.endswith(("。", "？", ".", "?")) else f"{translated}。"
    # A name may be any word, so only the catalogue can tell that a message doesn't start with one.
    if _PLAIN_WORD.match(message) and (_OBLIGATION.match(message) or starts_with_own_words(message)):
        message = message[0].upper() + message[1:]
    return sentence(message)
