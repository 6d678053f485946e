"""Which classes share one attribute, and whether a given `receiver.name` is that attribute."""

from __future__ import annotations

import io
import pathlib
import pkgutil
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import libcst as cst

from mrverify.edit.analysis.resolver import Foreign, Value, ValueResolver, class_of
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.nodes import dotted_name
from mrverify.edit.syntax.offsets import any_word
from mrverify.edit.syntax.scopes import ImportedName, LexicalScope
from mrverify.edit.syntax.source import SourceFile

Unsure = Literal["refuse", "change", "leave"]
_NOISY = {"antigravity", "idlelib", "this"}  # importing them does something
_EVERYDAY = (str, bytes, list, dict, set, int, float, Exception, io.StringIO, pathlib.Path)


class Doubts:
    """Places that may or may not refer to what is being changed, and the script's ruling on them."""

    def __init__(self, ruling: Unsure) -> None:
        if ruling not in ("refuse", "change", "leave"):
            raise Refused(f"unsure must be 'refuse', 'change' or 'leave', not {ruling!r}")
        self._ruling, self.is_ruled = ruling, ruling != "refuse"
        self._places: list[str] = []

    def decide(self, answer: bool | None, source: SourceFile, node: cst.CSTNode, name: str) -> bool:
        if answer is None and self._ruling == "refuse":
            self._places.append(f"{source.at(source.span(node)[0])} ({name})")
        return self._ruling == "change" if answer is None else answer

    def settle(self) -> None:
        if places := list(dict.fromkeys(self._places)):
            more = f" and {len(places) - 10} more" if len(places) > 10 else ""
            raise Refused(
                f"ambiguous: nothing says which object is meant at {', '.join(places[:10])}{more}; "
                'pass unsure="change" or unsure="leave", or list in `leave` the files that mean something else'
            )


class OverrideGroup:
    """A class, and all those that override its attribute or are overridden by it."""

    def __init__(self, resolver: ValueResolver, cls: LexicalScope, name: str) -> None:
        self._resolver, self.name = resolver, name
        self.definers = [cls]
        self.heirs: list[LexicalScope] = []  # the definers and their subclasses
        for definer in self.definers:  # grows
            for heir in self._descendants(definer):
                if heir not in self.heirs:
                    self.heirs.append(heir)
                    lineage = resolver.lineage(heir)
                    self.definers += [c for c in lineage if resolver.defines(c, name) and c not in self.definers]
        self.kin = list(dict.fromkeys(each for heir in self.heirs for each in resolver.lineage(heir)))

    def _descendants(self, cls: LexicalScope) -> list[LexicalScope]:
        found, workspace = [cls], self._resolver.workspace
        for parent in found:  # grows
            word = any_word([parent.name])
            paths = workspace.grep([parent.name], rf"class\s+\w+[^:]*?{word}|{word}\s+as\b")
            for source in workspace.sources([parent.path, *paths]):
                bases = {each: [base for _, base in self._resolver.bases(each)] for each in source.classes}
                found += [each for each in source.classes if parent in bases[each] and each not in found]
        return found

    @cached_property
    def sources(self) -> list[SourceFile]:
        workspace, word = self._resolver.workspace, any_word([self.name])
        if self.name == "__init__":  # Every class has one, and `super()` reaches ours only from one of these classes.
            paths = [
                *(cls.path for cls in self.kin),
                *workspace.grep([self.name], rf"""(?:(?<!super\(\))\.|["']){word}"""),
            ]
        else:
            paths = workspace.grep([self.name], rf"""(?:[."']|def)\s*{word}|{word}\s*[:=]""")
        return list(workspace.sources([*(cls.path for cls in self.definers), *paths]))

    @cached_property
    def _rivals(self) -> list[LexicalScope]:
        classes = [cls for source in self.sources for cls in source.classes]
        return [cls for cls in classes if self._resolver.defines(cls, self.name) and cls not in self.definers]

    @cached_property
    def _is_distinctive(self) -> bool:
        """A method or private attribute that nothing else in sight is called must be the one that is meant."""
        is_method = any(cls.definitions(self.name) for cls in self.definers)
        if self._rivals or not (is_method or self.name.startswith("_")):
            return False
        receivers = [(s, access.receiver) for s in self.sources for access in s.accesses if access.name == self.name]
        foreign = any(isinstance(self._resolver.evaluate(*receiver), Foreign) for receiver in receivers)
        return not foreign and not any(hasattr(kind, self.name) for kind in _EVERYDAY)

    def owns(self, receiver: Value) -> bool | None:
        """None if the source does not say."""
        if not (cls := class_of(receiver)):
            return (self._is_distinctive or None) if receiver is None else False
        resolver = self._resolver
        if any(each in self.definers for each in resolver.lineage(cls)):
            return True
        if cls in self.kin:  # a base class or mixin that counts on its subclasses for the attribute
            return None if any(cls in resolver.lineage(rival) for rival in self._rivals) else True
        return None if any(name == "Protocol" for name, _ in resolver.bases(cls)) else False

    def outside_base(self) -> tuple[LexicalScope, str] | None:
        """A class, and its base from outside the project, which is known to rely on the attribute's name."""
        methods = [method for cls in self.definers for method in cls.definitions(self.name)]
        overrides = len(self.definers) == 1 and any("override" in method.decorators for method in methods)
        for cls in self.kin:
            for name, node in self._outside_bases(cls):
                standard = self._standard_class(cls, node)
                if overrides or name == "TypedDict" or (standard is not None and hasattr(standard, self.name)):
                    return cls, name
        return None

    def library_base(self) -> tuple[LexicalScope, str] | None:
        """Return a class, and its base that is neither the project's nor the standard library's."""
        bases = ((cls, name, node) for cls in self.kin for name, node in self._outside_bases(cls))
        return next(((cls, name) for cls, name, node in bases if self._standard_class(cls, node) is None), None)

    def _outside_bases(self, cls: LexicalScope) -> Iterator[tuple[str, cst.BaseExpression]]:
        nodes = [base.value for base in cst.ensure_type(cls.node, cst.ClassDef).bases]
        for (name, base), node in zip(self._resolver.bases(cls), nodes, strict=True):
            if not base:
                yield name, node.value if isinstance(node, cst.Subscript) else node

    def _standard_class(self, cls: LexicalScope, node: cst.BaseExpression) -> object:
        """The class that a base stands for, if it is a builtin or in the standard library."""
        first, _, rest = dotted_name(node).partition(".")
        site = next((use.site for use in cls.module.bindings.get(first, ()) if use.site), None)
        level, module, name, alias, _ = site.imported if site else ImportedName(0, "builtins", first)
        path = ".".join(filter(None, [module if name or alias else first, name, rest]))
        if level or "__main__" in path or path.partition(".")[0] not in sys.stdlib_module_names - _NOISY:
            return None
        try:
            return pkgutil.resolve_name(path)
        except (ImportError, AttributeError, ValueError):
            return None
