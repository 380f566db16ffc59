"""Summaries, each of whose sentences cites its passage."""

from pydantic import Field

from .base import Model
from .reading import Budget, Contextual, Evidence, InDocument


class Summarize(InDocument):
    budget: Budget = 600
    exact: bool = Field(False, description="Use exact sentences, even if there is a language model.")


class Sentence(Model):
    text: str
    citation: str = Field(description="A passage's, or a turn's place, such as turns.3.")
    generated: bool = Field(description="A language model wrote it. If not, these are the passage's own words.")
    under: str | None = Field(description="The lead-in, question or table header that an exact sentence needs.")


class Summary(Contextual):
    document: str
    title: str
    generated: bool = Field(description="A language model wrote some of it.")
    sentences: list[Sentence] = Field(description="In the order of the text.")
    evidence: list[Evidence] = Field(description="The passages that they cite.")
    passages: int = Field(description="How many the document or section has that the caller may read.")
    sent: int = Field(description="How many of those went to the language model.")
