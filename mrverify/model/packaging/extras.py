"""Which libraries a project requires, and which it offers only as extras."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mrverify.model.config_files import Table, parse_ini, parse_toml, strings_in, table_at
from mrverify.model.packaging.distribution import ProjectFiles
from mrverify.text import decode

_NAME = re.compile(r"(?:^|;)[ \t]*([A-Za-z0-9][\w.-]*)", re.MULTILINE)
_FOR_DEVELOPERS = re.compile(r"(?:^|[-_])(?:dev|test|doc|lint|typ|mypy|bench|ci$)")
_AFFIX = re.compile(r"^(?:python_|py)|_(?:python|py|binary)$")


def requirements(files: ProjectFiles) -> dict[str, str]:
    """Return the likely import name of each dependency, in lower case, with the file that makes it an extra, if any.

    Only `pyproject.toml`, `setup.cfg` and `requirements.txt` are read.
    """
    pyproject, config = parse_toml(files.read("pyproject.toml")), parse_ini(files.read("setup.cfg"))
    poetry = table_at(pyproject, "tool", "poetry", "dependencies")
    extras = [name for name in poetry if table_at(poetry, name).get("optional")]
    required = [name for name in poetry if name not in extras]
    extras += _features(table_at(pyproject, "project", "optional-dependencies"))
    required.append(decode(files.read("requirements.txt")))
    required += strings_in(table_at(pyproject, "project").get("dependencies"))
    required += strings_in(table_at(config, "options").get("install_requires"))
    return {
        **dict.fromkeys(_import_names(_features(table_at(config, "options.extras_require"))), "setup.cfg"),
        **dict.fromkeys(_import_names(extras), "pyproject.toml"),
        **dict.fromkeys(_import_names(required), ""),
    }


def _features(extras: Table) -> Iterator[str]:
    """An extra for tests or the like often repeats what the project gets in some other way."""
    return (line for name, lines in extras.items() if not _FOR_DEVELOPERS.search(name) for line in strings_in(lines))


def _import_names(lines: Iterable[str]) -> Iterator[str]:
    """`PyYAML` is imported as `yaml`, and `python-dateutil` as `dateutil`."""
    for name in _NAME.findall("\n".join(lines)):
        yield (plain := re.sub(r"[-.]", "_", name.lower()))
        yield _AFFIX.sub("", plain)
