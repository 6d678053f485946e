"""Which libraries a project requires, and which it offers only as extras."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mrverify.model.config_files import parse_ini, parse_toml, strings_in, table_at
from mrverify.model.packaging.distribution import ProjectFiles

_NAME = re.compile(r"^[ \t]*([A-Za-z0-9][\w.-]*)", re.MULTILINE)
_AFFIX = re.compile(r"^(?:python_|py)|_(?:python|py|binary)$")


def requirements(files: ProjectFiles) -> dict[str, str]:
    """Return the likely import name of each dependency, in lower case, with the file that makes it an extra, if any.

    Only `pyproject.toml` and `setup.cfg` are read.
    """
    pyproject, config = parse_toml(files.read("pyproject.toml")), parse_ini(files.read("setup.cfg"))
    poetry = table_at(pyproject, "tool", "poetry", "dependencies")
    extras = [name for name in poetry if table_at(poetry, name).get("optional")]
    required = [name for name in poetry if name not in extras]
    groups = table_at(pyproject, "project", "optional-dependencies").values()
    extras += (line for group in groups for line in strings_in(group))
    required += strings_in(table_at(pyproject, "project").get("dependencies"))
    required += strings_in(table_at(config, "options").get("install_requires"))
    return {
        **dict.fromkeys(_import_names(table_at(config, "options.extras_require").values()), "setup.cfg"),
        **dict.fromkeys(_import_names(extras), "pyproject.toml"),
        **dict.fromkeys(_import_names(required), ""),
    }


def _import_names(lines: Iterable[str]) -> Iterator[str]:
    """`PyYAML` is imported as `yaml`, and `python-dateutil` as `dateutil`."""
    for name in _NAME.findall("\n".join(lines)):
        yield (plain := re.sub(r"[-.]", "_", name.lower()))
        yield _AFFIX.sub("", plain)
