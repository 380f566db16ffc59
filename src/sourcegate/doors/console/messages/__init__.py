"""What operations say, in the console's language.

Operations speak English, and the catalog stores it, so a message is translated from its finished text.
"""

import re

from sourcegate.api.errors import sentence
from sourcegate.doors.console.messages.catalogue import catalogue
from sourcegate.doors.console.messages.chinese import in_chinese

_PLAIN_WORD = re.compile(r"(?!everyone|git |supersedes|match )[a-z]+(?:'[a-z]+)?(?:,? |\.?$)")


def said(language: str, message: str) -> str:
    """As a sentence, in plain text. What the catalogue doesn't know stays in English."""
    if not (message := message.strip()):
        return ""
    if language == "zh" and (translated := in_chinese(message)) != message:
        return translated if translated.endswith(("。", "？", ".", "?")) else f"{translated}。"
    return sentence(message[0].upper() + message[1:] if _starts_with_own_word(message) else message)


def _starts_with_own_word(message: str) -> bool:
    """A name keeps its case, and may be any word, so only a word that the source wrote is given a capital."""
    return bool(_PLAIN_WORD.match(message)) and catalogue().opens(message)
