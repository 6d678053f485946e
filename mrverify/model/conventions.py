"""Names by which Python, frameworks and the repository's own code find a definition without spelling it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.model import reflection
from mrverify.model.module import Module
from mrverify.model.syntax import last_name, string

# The whole name counts.
HOOKS = re.compile(
    r"__\w+__|pytest_\w+|pytestmark|collect_ignore\w*|(?:async)?(?:set_?up|tear_?down)(?:_?(?:module|class|function|method))?"
    r"|load_tests|lambda_handler|urlpatterns|Meta|Config|model_config|model_post_init",
    re.IGNORECASE,
)
DISPATCHED = re.compile(r"(?:visit|leave|depart|do|help|complete|clean|validate|resolve|on|handle)_\w+|_[a-z]\w*[a-z]_")
# What libraries call on objects that they are handed.
PROTOCOLS = {"read", "readline", "readinto", "write", "flush", "close", "seek", "tell", "fileno", "isatty", "keys"}
PROTOCOLS |= {"items", "get", "send", "throw", "aclose", "filter", "format", "shape", "dtype", "name", "encoding"}
_SETTINGS_FILE = re.compile(r"(?:^|/)(?:settings(?:/\w+)?|conf|\w*config|\w+\.conf|conftest|noxfile)\.py$")
_ENTRY_FILE = re.compile(r"(?:^|/)[aw]sgi\.py$")
_TOOL_FILE = re.compile(r"(?:^|/)(?:docs?/(?:\w+/)?conf|\w+\.conf|gunicorn\w*)\.py$")
_PROFILE_FILE = re.compile(r"(?:^|/)(?:\w*settings|(?:settings|conf)/\w+)\.py$")


def is_read_whole(path: str) -> bool:
    """Return whether a module looks like settings, of which Django, Sphinx and others take every name."""
    return bool(_SETTINGS_FILE.search(path))


def is_taken_by_a_tool(path: str, name: str) -> bool:
    """Return whether a server or a framework may read a name from a module, though no code imports it from there."""
    if _ENTRY_FILE.search(path):
        return name in ("application", "app")
    return bool(_TOOL_FILE.search(path) or (name.isupper() and _PROFILE_FILE.search(path)))


def name_pieces(module: Module) -> Iterator[tuple[str, int]]:
    """Yield the strings from which a module may build the names that it looks up, each with its line."""
    if module.source.matches(r"getattr|globals\(|vars\(|dir\(|__dict__|getmembers"):
        for node in (each for each in module.scopes.nodes(ast.Constant) if _is_piece(module, each)):
            if len(text := (string(node) or "").partition("%")[0].partition("{")[0]) > 2:
                yield text, node.lineno


def _is_piece(module: Module, node: ast.Constant) -> bool:
    parent = module.scopes.parent(node)
    is_tested = last_name(getattr(parent, "func", parent)) in ("startswith", "endswith", "format")
    return is_tested or isinstance(parent, ast.JoinedStr) or isinstance(getattr(parent, "op", None), ast.Add | ast.Mod)


def looks_up_any_member(module: Module, holder: ast.ClassDef) -> bool:
    """Return whether a class holds a `getattr(self, name)` whose name is a variable, and so may be any."""
    calls = module.scopes.nodes(ast.Call, "getattr", "hasattr")
    inside = (call for call in calls if holder in module.scopes.ancestors(call))
    found = (each for each in map(reflection.access, inside) if each and not each.writes)
    return any(last_name(each.owner) in ("self", "cls") and isinstance(each.name, ast.Name) for each in found)


def visitor_methods(name: str) -> list[str]:
    """Return the names under which a visitor may look for its method for a class."""
    snake = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()
    return [f"visit_{each}" for each in dict.fromkeys((name, name.lower(), snake))]
