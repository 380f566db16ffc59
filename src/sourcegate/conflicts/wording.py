"""The words that carry a sentence's meaning: English stems and single Han characters, without the small words."""

import re
from collections.abc import Collection, Container, Iterable
from functools import lru_cache
from typing import Literal

from sourcegate.text.stems import beginning, stem

Force = Literal["may", "must", "must not", "need not"]
Bound = Literal["", "at most", "at least"]

_ALLOWED = "(?:allowed|permitted|entitled)"
_FORCES: dict[Force, tuple[str, str]] = {
    "need not": (
        "need not|needn't|(?:not|[a-z]+n't) (?:have to|need to|required|obliged|mandatory)|optional",
        "不必|无需|无须|不需要?|不用|可以不",
    ),
    "must not": (
        f"(?:may|must|shall|should|can) (?:not|never)|cannot|(?:can|mustn|shouldn)'t|(?:not|[a-z]+n't) {_ALLOWED}"
        "|prohibited|forbidden|banned|^(?:do not|don't|never)",
        "不得|不可以?|不能|不允许|不准|不许|不应[当该]?|禁止|严禁",
    ),
    "must": (
        "must|shall|should|ha(?:ve|s) to|needs? to|required|obliged|mandatory",
        "应[当该]|必须|须|需要|需(?!求)|(?<![相响适供对反效答])应(?![用急对聘届])",
    ),
    "may": (f"may|can|{_ALLOWED}", "可以|允许|有权|(?<![许认])可(?![能靠行见])"),
}
_BOUNDS: dict[Bound, tuple[str, str]] = {
    "at most": (
        "up to|at most|(?:less|fewer) than|maximum|max|within|or (?:less|fewer|below|under)|under|below"
        "|as (?:many|much) as|limited to|capped at|ceiling",
        "最多|至多|顶多|最高|最长|最大|最晚|上限|封顶|以下|以内|之内|少于|低于|小于|不足|不满|未满",
    ),
    "at least": (
        "at least|(?:more|longer|later|higher) than|minimum|exceed(?:s|ing)?|or (?:more|over|above)|over|above|beyond",
        "至少|最少|最低|最短|最小|下限|以上|超过|超出|多于|高于|大于|满(?=\\0)",
    ),
}
_SMALL = """
    a an the each every any all per of to in on at by for from with as and or is are be been being was were am has have
    had do does will would that which who this these those it its they their them he his she her we our us you your
    there such also please total currently now up than then so get gets receive receives long charged s ll re ve
    的 了 是 为 在 于 将 把 被 由 之 均 都 就 并 和 与 及 其 该 等 们 或 者 每 个 名 位 请 您 你 我
"""
_IRREGULAR = {"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year", "annually": "year", "paid": "pay"}
_IRREGULAR |= {"kept": "keep", "made": "make", "given": "give", "taken": "take", "held": "hold", "sent": "send"}
_IRREGULAR |= {"brought": "bring", "worn": "wear", "children": "child", "people": "person", "lent": "lend"}
_IGNORED = frozenset(_SMALL.split())


def _either(phrases: Collection[tuple[str, str]]) -> re.Pattern[str]:
    """With a group for each."""
    return re.compile("|".join(rf"(\b(?:{english})\b|{chinese})" for english, chinese in phrases), re.ASCII)


_FORCE, _BOUND = _either(_FORCES.values()), _either(_BOUNDS.values())
# Either language alone is found several times as quickly, which tells in a scan of a whole store.
_ENGLISH = [re.compile(rf"\b(?:{'|'.join(one[0] for one in own.values())})\b", re.ASCII) for own in (_FORCES, _BOUNDS)]
_CHINESE = [re.compile("|".join(one[1] for one in own.values())) for own in (_FORCES, _BOUNDS)]
_LETTER = re.compile("[a-z]")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot)\b|n't\b|不(?![过但仅同])|勿|禁止|严禁", re.ASCII)
_WORD = re.compile(r"[^\W\u2e80-\ud7ff_]+(?:[-.]\d+)*|[^\W_]")


def words(plain: str) -> list[str]:
    """Of folded text. "May" and "at most", however they are phrased, are left to `forces` and `bound`."""
    for phrases in _ENGLISH if plain.isascii() else (_FORCE, _BOUND) if _LETTER.search(plain) else _CHINESE:
        plain = phrases.sub(" ", plain)
    return [_stem(word) for word in _WORD.findall(plain) if word not in _IGNORED]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return stem(_IRREGULAR.get(word, word))


class Text(Container[str]):
    """Folded text, to be asked whether it has a word. For a few words, that costs far less than splitting it."""

    def __init__(self, plain: str) -> None:
        self._plain = plain

    def __contains__(self, word: object) -> bool:
        assert isinstance(word, str)
        start = beginning(word)
        if start not in self._plain or not word.isascii():
            return start in self._plain
        end = "" if len(word) > 3 and word.isalpha() else r"(?:s|e[ds]|ing)?(?![a-z\d])"
        return bool(re.search(rf"(?<![a-z\d]){re.escape(start)}{end}", self._plain))


def lacking(said: Iterable[str], text: Container[str]) -> set[str]:
    return {word for word in said if word not in text}


def forces(plain: str) -> list[Force]:
    names = list(_FORCES)
    return [names[(found.lastindex or 1) - 1] for found in _FORCE.finditer(plain)]


def bound(before: str, after: str) -> Bound:
    """Of an amount, given the rest of its clause. "Must not exceed" is "at most"."""
    near = f"{before}\0{after[:12]}"
    if not (found := list(_BOUND.finditer(near))):
        return "at most" if after.startswith("内") else ""
    nearest = min(found, key=lambda one: abs(one.start() - len(before)))
    is_negated = bool(_NEGATION.search(near, max(nearest.start() - 24, 0), nearest.start()))
    return "at most" if (nearest.lastindex == 1) != is_negated else "at least"


def weight(run: Collection[str]) -> float:
    """In words, of which a Han character is about half."""
    return sum(0.5 if "\u2e80" <= word < "\ud7ff" else 1 for word in run)


def dice(first: Collection[str], second: Collection[str]) -> float:
    ours, theirs = set(first), set(second)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
