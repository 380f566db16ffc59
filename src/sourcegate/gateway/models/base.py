"""What all requests and replies have in common."""

from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from sourcegate.acl.principals import bare, name

User = Annotated[str, AfterValidator(partial(bare, "user"))]
Group = Annotated[str, AfterValidator(partial(bare, "group"))]
Name = Annotated[str, AfterValidator(name)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Model(BaseModel):
    # Built on first use, so that a command pays only for the models that it needs.
    model_config = ConfigDict(defer_build=True)


class Request(Model):
    model_config = ConfigDict(extra="forbid")


class Receipted(Model):
    receipt: str = Field(default="", description="Names the log entry that records this reply.")
