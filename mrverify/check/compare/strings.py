"""Whether a text differs from another only by dotted paths and file paths that follow a verified move or rename."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from posixpath import dirname, join, normpath

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.normalize.methods import class_of
from mrverify.model.bindings import Binding
from mrverify.model.dotted import Destination, follow

WORD = re.compile(r"(\.*/?[\w.\-/]*\w(?::\w[\w.]*\w|:\w)?/?)")
_DOTTED = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*(?::[^\W\d][\w.]*)?")
_RUNS_MODULE = re.compile(r"(?:\s-m|\bfrom|\bimport)\s+$")


def text_follows(names: Correspondence, old: str, new: str, files: tuple[str, str], is_name: bool = False) -> bool:
    """`files` hold the two texts. `is_name` says that the text is known to be imported or patched."""
    olds, news = WORD.split(old), WORD.split(new)
    if old == new or len(olds) != len(news) or olds[::2] != news[::2]:
        return False
    for index in range(1, len(olds), 2):
        one, other = olds[index], news[index]
        if one != other and not _file_follows(names, one, other, files):
            if not is_name and any(
                each in names.target.snapshot.entries for each in (one, join(dirname(files[1]), one))
            ):
                return False  # It names a file that is still there, however much it looks like a dotted name.
            is_module = is_name or bool(_RUNS_MODULE.search("".join(olds[max(0, index - 3) : index])))
            if not _dotted_follows(names, one, other, files, is_module):
                return False
    return not outruns_its_import((imported_prefixes(old), imported_prefixes(new)), (old, new))


def imported_prefixes(text: str) -> tuple[str, ...]:
    """Return the names that Python in some text imports, each with a dot after it."""
    listed = re.findall(r"\bimport +([\w., ]+)", text)
    return tuple({f"{name.strip()}." for names in listed for name in names.split(",")})


def outruns_its_import(prefixes: Sequence[tuple[str, ...]], lines: tuple[str, str]) -> bool:
    """Return whether Python in some text now spells a module that it does not import, where it imported the old one."""
    before, after = (set(re.findall(r"\w+(?:\.\w+)+", line)) for line in lines)
    was, now = prefixes
    return any(path.startswith(was) for path in before - after) and not all(
        f"{path}.".startswith(now) for path in after - before
    )


def is_dotted(word: str, is_name: bool) -> bool:
    """Unless it is known to be a name, a single word may be a route, a key or an environment variable."""
    return (
        bool(_DOTTED.fullmatch(word.lstrip(".")))
        if is_name
        else bool(_DOTTED.fullmatch(word)) and not word.isidentifier()
    )


def _dotted_follows(names: Correspondence, old: str, new: str, files: tuple[str, str], is_name: bool) -> bool:
    if not is_dotted(old, is_name) or not is_dotted(new, True) or old.count(":") != new.count(":"):
        return False
    before, after = follow(names.base.program, old, files[0]), follow(names.target.program, new, files[1])
    if before.binding.kind == "module" and not before.rest and (module := names.target.layout.find(new, files[1])):
        after = after._replace(binding=Binding("module", module))  # though its package may have a function of that name
    if before.binding.is_broken or (before.binding.kind == "external" and not is_name):
        return _through_repository(names, old, new, files) and same_destination(names, before, after)
    if not same_destination(names, before, after) or (after.typing_only and not before.typing_only):
        return False
    # Two spellings of something that stayed put are two different strings.
    return (
        is_name or before != after or not same_destination(names, before, follow(names.target.program, old, files[1]))
    )


def _through_repository(names: Correspondence, old: str, new: str, files: tuple[str, str]) -> bool:
    """`pkg.old.os.getcwd` follows its module, though it ends outside the repository."""
    while "." in old and old.rpartition(".")[2] == new.rpartition(".")[2]:
        old, new = old.rpartition(".")[0], new.rpartition(".")[0]
        before, after = names.base.layout.find(old, files[0]), names.target.layout.find(new, files[1])
        if before and after:
            return after in names.file_moves.successors.get(before, ())
    return False


def same_destination(names: Correspondence, old: Destination, new: Destination) -> bool:
    return names.same(old.binding, new.binding) and renamed_rest(names, old) == new.rest


def renamed_rest(names: Correspondence, old: Destination) -> tuple[str, ...]:
    """The attributes after a definition, as the target spells them."""
    classes = [unit for unit in names.base.program.units(old.binding) if unit.kind == "class"]
    return (names.attribute(class_of(classes[0]), old.rest[0]), *old.rest[1:]) if classes and old.rest else old.rest


def _file_follows(names: Correspondence, old: str, new: str, files: tuple[str, str]) -> bool:
    if moved_path(names, old, files[0]) == new:
        return True
    if old.startswith("/") or ("/" not in old and "." not in old):
        return False
    beside = [normpath(join(dirname(file), word)) for file, word in zip(files, (old, new), strict=True)]
    if beside[0] == beside[1]:  # the file that holds it moved, and still points at the same one
        return beside[0] in names.base.snapshot.entries and old not in names.base.snapshot.entries
    return beside[1] in (names.file_moves.moved.get(beside[0]), names.file_moves.folders.get(beside[0]))


def moved_path(names: Correspondence, word: str, written_in: str) -> str:
    """A word with the moved file or folder in it replaced, or nothing. It may have a prefix, such as `$ROOT/`."""
    parts = word.split("/")
    if len(parts) > 40 or normpath(word) in names.target.snapshot.entries:
        return ""
    for start in range(len(parts)):
        has_prefix = any(part not in ("", ".") for part in parts[:start])
        for end in range(len(parts), start, -1):
            path = "/".join(parts[start:end])
            new = names.file_moves.moved.get(path) if end == len(parts) else None
            if new is None and len(parts) > 1 and path in names.file_moves.folders:
                # In a program, what only begins like a folder may be a route, an address or a place for output.
                whole = "/".join(parts[start:]).rstrip("/")
                is_real = not word.startswith("/") and _holds_one_of(whole, names.base.paths)
                is_route = word.startswith("/") and not word.endswith("/") and "." not in parts[-1] and not has_prefix
                is_script = not written_in.endswith(".py") and "/" in path and not is_route
                new = names.file_moves.folders[path] if is_real or is_script else None
            if new is not None and not (has_prefix and "/" not in path):
                return "/".join([*parts[:start], new, *parts[end:]])
    return ""


def _holds_one_of(folder: str, paths: Sequence[str]) -> bool:
    """The paths are sorted."""
    return bisect_left(paths, f"{folder}/") < bisect_left(paths, f"{folder}0")  # `0` follows `/`.
