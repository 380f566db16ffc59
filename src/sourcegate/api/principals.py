"""Principals: `user:NAME`, `group:NAME` and `everyone`.

A name in JSON is taken as it is, commas included. Only what people type is split, and never where it could be one name.
"""

import re
import unicodedata

from .errors import Invalid

EVERYONE = "everyone"
MAX_NAME = 512

_PREFIX = r"(?:user|group)\s*:"
_BEFORE_PREFIX = re.compile(rf"(?<![,;，；、\s])[,;，；、\s]++(?={_PREFIX})", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,;、](?![^,;、]*=)")
"""A comma between the parts of a directory's name (CN=a,OU=b) is not one."""
_THEN_EVERYONE = re.compile(r"[,;、]\s*everyone\s*(?:[,;、]|$)")
_MISREAD = re.compile(r"[\xa1-\xff]{4}")
"""Chinese or Cyrillic that an editor opened as Windows-1252, and saved again."""
_REMARK = re.compile(
    r"[()\[\]{}<>\"`!?【】「」。—–]|^'|//|\s[^\w\s]|[^\w\s.]\s|\w{3}\.$|[一-鿿]\s|\s[一-鿿]"
    r"|\s(?:and|or|not|only|too|also|until|since|from|for|except|because|pending|temporarily|left|now)(?:\s|$)"
)
_PARTICLES = ("al", "bin", "da", "de", "del", "der", "di", "dos", "du", "la", "le", "van", "von")


def fold(text: str) -> str:
    """The one spelling of something that a person typed."""
    # Case folding can undo the normal form, so it is applied on both sides.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def name(typed: str) -> str:
    """The name of a user, group, agent or tenant."""
    folded = fold(typed)
    if not folded:
        raise Invalid("a name is empty. Give one, such as alice")
    if len(folded) > MAX_NAME:
        raise Invalid(f"a name is over {MAX_NAME} characters long. Use a shorter one")
    if not folded.isprintable():
        raise Invalid(f"the name {typed!a} holds an invisible character. Type it again")
    return folded


def bare(kind: str, typed: str) -> str:
    """The name of a user or group, where only that kind can be meant, with or without its prefix."""
    prefix, colon, rest = name(typed).partition(":")
    if colon and prefix.strip() == kind:
        return name(rest)
    if colon and prefix.strip() in ("user", "group"):
        raise Invalid(f'"{typed}" is not a {kind}. Give the name of a {kind}')
    return name(typed)


def principal(typed: str) -> str:
    folded = name(typed)
    if folded == EVERYONE:
        return folded
    kind, colon, rest = folded.partition(":")
    if re.search(_PREFIX, rest) or (colon and kind.startswith(EVERYONE)):
        raise _run_together(typed)
    if not colon or kind.strip() not in ("user", "group"):
        raise Invalid(f'"{typed.strip()}" could be a user or a group. Write user:{folded} or group:{folded}')
    return f"{kind.strip()}:{name(rest)}"


def denied(given: str) -> str:
    """A principal in a deny, where several that are taken for one name would keep nobody out."""
    one = principal(given)
    if _THEN_EVERYONE.search(one) or re.search(r"@.*[,;、\s].*@", one):
        raise _run_together(given)
    return one


def _run_together(given: str) -> Invalid:
    return Invalid(f'"{given.strip()}" runs several principals together. Give each on its own')


def split_typed(typed: str, is_item: bool) -> list[str]:
    """The principals in something typed. In an item of a list, a comma that no prefix follows is part of the name."""
    if _MISREAD.search(typed):
        raise Invalid(f'"{typed}" looks misread. Type the name again. Save it as UTF-8')
    parts = [part.strip().rstrip(",;，；、") for part in _BEFORE_PREFIX.split(typed)]
    for part in parts:
        folded = name(part or typed)
        if _THEN_EVERYONE.search(folded):
            raise Invalid(f'"{part}" could be one name or two. Give everyone as an item of its own')
        # YAML parts a list only at a plain comma, so [user:ann，bob] arrives as one item.
        miswritten_list = folded.startswith("user") and re.search("[，;；、]", part)
        if _SEPARATOR.search(folded) and (miswritten_list or not is_item):
            raise Invalid(
                f'"{part}" could be one name or several. Start each with user: or group:, '
                'or write one name in quotes within a list, like ["group:Sales, EMEA"]'
            )
    return [part for part in parts if part]


def without_remark(typed: str) -> str:
    """A principal typed in a deny. Users need no account, so nothing else would notice `user:ann (on leave)`."""
    kind, _, user = principal(typed).partition(":")
    if kind != "user" or re.match(r"\w+=", user):
        return typed
    words = unicodedata.normalize("NFKC", typed).partition(":")[2].split()
    like_a_phrase = len(words) > 2 and any(word.islower() and word not in _PARTICLES for word in words)
    if like_a_phrase or _REMARK.search(user) or _SEPARATOR.search(user):
        raise Invalid(
            "a denied user's name seems to have a remark or another name after it, and would keep nobody out. "
            "Leave only the name. If all of it is the name, put that user in a group and deny the group"
        )
    return typed
