"""A signature as a method of both clients: it returns the reply on one, and is awaited on the other."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from functools import update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, overload

from pydantic import BaseModel

P = ParamSpec("P")
Reply = TypeVar("Reply", bound=BaseModel)


class _Blocking(Protocol):
    def _send(self, route: str, fields: Mapping[str, Any], reply: type[Reply]) -> Reply: ...


class _Awaiting(Protocol):
    async def _send(self, route: str, fields: Mapping[str, Any], reply: type[Reply]) -> Reply: ...


class Operation(Generic[P, Reply]):
    def __init__(self, route: str, reply: type[Reply], declared: Callable[Concatenate[Any, P], None]) -> None:
        self.route, self.reply, self._declared = route, reply, declared
        self.signature = inspect.signature(declared)

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: _Blocking, owner: type) -> Callable[P, Reply]: ...
    @overload
    def __get__(self, client: _Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, Reply]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            _, *given = self.signature.bind(client, *args, **kwargs).arguments.items()
            fields = dict(given)
            return client._send(self.route, {**fields.pop("more", {}), **fields}, self.reply)

        if client is None:
            return self
        shown = inspect.signature(bound := self._declared.__get__(client)).replace(return_annotation=self.reply)
        vars(update_wrapper(method, bound))["__signature__"] = shown
        return method


def operation(route: str, reply: type[Reply]) -> Callable[[Callable[Concatenate[Any, P], None]], Operation[P, Reply]]:
    return lambda declared: Operation(route, reply, declared)
