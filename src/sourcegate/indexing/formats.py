"""The kinds of file that can be indexed."""

import posixpath

from sourcegate.errors import Invalid
from sourcegate.indexing.edition import Content
from sourcegate.indexing.plaintext import decode

TEXT = (".md", ".markdown", ".mdx", ".txt", ".text")
MAX_TEXT_BYTES = 20 * 2**20


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def has_front_matter(path: str) -> bool:
    return _suffix(path) in TEXT


def size_limit(path: str) -> int:
    if _suffix(path) not in TEXT:
        raise Invalid("this kind of file is not supported. Save it as Markdown or text, or exclude it")
    return MAX_TEXT_BYTES


def read(path: str, content: bytes) -> Content:
    return Content(decode(content))
