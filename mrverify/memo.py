"""Answers that are worked out once for a change, or for one side of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar


class _Remembering(Protocol):
    memo: dict[object, Any]


Owner = TypeVar("Owner", bound=_Remembering)
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def once(analysis: Callable[Concatenate[Owner, Arguments], Result]) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Remember the result of an analysis that several rules share, or that one needs for many steps."""

    def shared(owner: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if (key := (analysis, *arguments, *keywords.items())) not in owner.memo:
            owner.memo[key] = analysis(owner, *arguments, **keywords)
        result: Result = owner.memo[key]
        return result

    return shared
