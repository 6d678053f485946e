"""The files that `mrverify init` puts into a repository, and how they get there."""

from __future__ import annotations

import json
import os
import re
from importlib import metadata
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mrverify.errors import MrverifyError

SKILL = ".claude/skills/mechanical-refactor-verify"
GITHUB_WORKFLOW = ".github/workflows/mrverify.yml"
GITLAB_JOB = ".gitlab/mrverify.gitlab-ci.yml"
_SKILL_FILES = ("SKILL.md", "mechanical_refactor_verify_utils.py")
_HERE = Path(__file__).parent

Action = Literal["wrote", "replaced", "unchanged", "kept"]


def installed_from() -> str | None:
    """The git URL, with its commit, or the path from which this copy was installed."""
    try:
        record = json.loads(metadata.distribution("mrverify").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url: str | None = record.get("url")
    if not url:
        return None
    if vcs := record.get("vcs_info"):
        folder = f"#subdirectory={record['subdirectory']}" if record.get("subdirectory") else ""
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}{folder}"
    return url2pathname(urlsplit(url).path) if url.startswith("file:") else url


def pip_source(given: str) -> str:
    """What pip must be told. Never a bare name, which pip would look up in an index that does not have this project."""
    source = given.strip()
    if not source or not source.isprintable() or "$" in source:
        raise MrverifyError(
            f"--from {given!r} is empty, or holds a `$` or a control character; give a git URL or a path"
        )
    if re.match(r"[\w+]+://[^/@]*:[^/@]*@", source):
        raise MrverifyError("the source's URL holds a password, which would be committed; give --from without it")
    if short := re.fullmatch(r"([\w.-]+@[\w.-]+):(?!//)(.+)", source):
        return f"git+ssh://{short[1]}/{short[2]}"
    if "://" in source:
        archive = urlsplit(source).path.endswith((".whl", ".tar.gz", ".zip"))
        return source if archive or "+" in source.partition("://")[0] else f"git+{source}"
    return source if source.startswith(("/", "./", "../")) else f"./{source}"


def wanted_files(source: str | None, gitlab: bool) -> dict[str, bytes]:
    """By path from the repository's root. With no source, the CI system's variable MRVERIFY_SOURCE supplies it."""
    # A wheel carries the skill inside the package. A source checkout has it where its own agents look.
    skill = _HERE / "skill" if (_HERE / "skill").is_dir() else _HERE.parent.parent / SKILL
    template = (_HERE / "templates" / ("gitlab.yml" if gitlab else "github.yml")).read_text(encoding="utf-8")
    value = source or ("" if gitlab else "${{ vars.MRVERIFY_SOURCE }}")
    job = template.replace('"@SOURCE@"', json.dumps(value, ensure_ascii=False))
    files = {f"{SKILL}/{name}": (skill / name).read_bytes() for name in _SKILL_FILES}
    return files | {GITLAB_JOB if gitlab else GITHUB_WORKFLOW: job.encode()}


def install(root: Path, files: dict[str, bytes], force: bool) -> dict[str, Action]:
    actions = {name: _action(root, name, content, force) for name, content in files.items()}  # refuse before writing
    for name, action in actions.items():
        if action in ("wrote", "replaced"):
            _write(root / name, files[name])
    return actions


def _action(root: Path, name: str, content: bytes, force: bool) -> Action:
    path = root / name
    if not path.parent.resolve().is_relative_to(root):
        raise MrverifyError(f"a link on the way to {name} leads out of the repository; remove the link")
    if not os.path.lexists(path):
        return "wrote"
    if not path.is_symlink() and path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == content:
        return "unchanged"
    return "replaced" if force else "kept"


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, and never through a link."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MrverifyError(f"cannot write {path} ({error.strerror}); mend that and run init again") from None
