"""The three ways to run a formatter: a hook that we know, the real pre-commit or prek, and a command."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mrverify.errors import MrverifyError
from mrverify.replay import process
from mrverify.replay.formatting.install import install
from mrverify.replay.result import FormatterRun
from mrverify.replay.scratch import Scratch

if TYPE_CHECKING:
    from mrverify.replay.formatting.hooks import Hook

_TRACEBACK = "Traceback (most recent call last)"
_LONGEST_COMMAND = 60_000  # characters of file names; every system takes more
_FAILED_HOOK = re.compile(r"^ *- hook id: (\S+)\n(.*?)(?=^[^\n]*\.{3}[^\n]*(?:Passed|Failed|Skipped)$|\Z)", re.M | re.S)


@dataclass
class Formatters:
    """Runs formatters on the files that the script touched, and keeps a record."""

    scratch: Scratch
    files: Sequence[str]
    timeout: float
    on_step: Callable[[str], None]
    changed: dict[tuple[str, str], set[str]] = field(default_factory=dict)  # by name and version
    complaints: dict[str, None] = field(default_factory=dict)  # ids of hooks that found fault with the files

    @property
    def runs(self) -> tuple[FormatterRun, ...]:
        return tuple(FormatterRun(*tool, tuple(sorted(paths))) for tool, paths in self.changed.items())

    def known_hook(self, hook: Hook) -> None:
        assert hook.tool is not None
        extras = map(str, hook.keys.get("additional_dependencies") or ())
        folder = install([f"{hook.tool.package}=={hook.version}", *extras], self.on_step, self.scratch.env)
        files = hook.files if hook.keys.get("pass_filenames", True) else ()
        for batch in _batches(files):
            status, output, changed = self._run(hook.id, hook.version, [*hook.command, *batch], folder)
            if not hook.tool.succeeded(status, bool(changed)) or (status and _TRACEBACK in output):
                raise _crashed(f"{hook.id} {hook.version}", status, output)

    def command(self, command: str) -> None:
        for batch in _batches(self.files):
            argv = ["/bin/sh", "-c", f'{command} "$@"', "sh", *batch]
            status, output, changed = self._run(command, "", argv)
            if status > 0 and changed:  # many formatters exit non-zero to say that they edited; a crash repeats
                status, output, _ = self._run(command, "", argv)
            if status:
                raise _crashed(f"`{command}`", status, output)

    def find_pre_commit(self) -> str | None:
        found = (shutil.which(name, path=self.scratch.env.get("PATH")) for name in ("pre-commit", "prek"))
        return next((os.path.abspath(program) for program in found if program), None)

    def pre_commit(self, program: str, config: bytes) -> None:
        name, file = os.path.basename(program), self.scratch.folder / "pre-commit-config.yaml"
        file.write_bytes(config)
        status, output = process.run(name, [program, "--version"], self.scratch.folder, self.scratch.env, self.timeout)
        if status:
            raise _crashed(name, status, output)
        version = "".join(output.split()[1:2])
        # pre-commit sees an edit only in a file that the index has.
        argv = ["/bin/sh", "-c", 'git add -A && exec "$@"', "sh", program, "run", "--color=never", f"--config={file}"]
        for batch in _batches(self.files):
            status, output, _ = self._run(name, version, [*argv, "--files", *batch])
            failed = [(hook, said) for hook, said in _FAILED_HOOK.findall(output) if "- exit code:" in said]
            unchanged = [(hook, said) for hook, said in failed if "- files were modified" not in said]
            # Status 1 is an edit, a linter's complaint or a failure to run. A complaint names one of the files.
            crashed = any(not any(path in said for path in batch) for _, said in unchanged)
            if status not in (0, 1) or (status and ("- hook id:" not in output or crashed or _TRACEBACK in output)):
                raise _crashed(name, status, output)
            self.complaints.update(dict.fromkeys(hook for hook, _ in unchanged))

    def _run(self, name: str, version: str, argv: list[str], tools: Path | None = None) -> tuple[int, str, set[str]]:
        self.on_step(f"Formatting with {name} {version}".strip())
        env = {**self.scratch.env, "RUFF_CACHE_DIR": str(self.scratch.folder / "tmp/ruff"), "NO_COLOR": "1"}
        if tools:
            env = {key: value for key, value in env.items() if key not in ("PYTHONPATH", "PYTHONHOME")}
            env["PATH"] = f"{tools}{os.pathsep}{env.get('PATH', os.defpath)}"
        before = self.fingerprints()
        status, output = process.run(f"the formatter {name}", argv, self.scratch.root, env, self.timeout)
        changed = {path for path, _ in self.fingerprints().items() ^ before.items()}
        self.changed.setdefault((name, version), set()).update(changed)
        return status, output.replace(f"{self.scratch.root}{os.sep}", ""), changed

    def fingerprints(self) -> dict[str, int]:
        files = {path: self.scratch.root / path for path in self.files}
        return {
            path: hash(file.read_bytes()) for path, file in files.items() if file.is_file() and not file.is_symlink()
        }


def _batches(paths: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for path in paths:
        if length > _LONGEST_COMMAND:
            yield batch
            batch, length = [], 0
        batch.append(f"./{path}" if path.startswith(("-", "@")) else path)  # or it would be read as an option
        length += len(path) + 1
    yield batch


def _crashed(name: str, status: int, output: str) -> MrverifyError:
    cause = "was not found on PATH, or by an absolute path" if status == 127 else process.ending(status)
    said = process.quoted(output, most=1 if _TRACEBACK in output and "- hook id:" not in output else 15)
    return MrverifyError(f"the formatter {name} {cause}; mend that, or pass --formatter none to do without it{said}")
