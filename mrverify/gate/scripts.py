"""Find the script that a claim names, and say what it may see."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from posixpath import basename, dirname, normpath

from mrverify.errors import MrverifyError
from mrverify.gate.claims import is_url
from mrverify.gate.result import Claim
from mrverify.replay import Options, Script
from mrverify.settings import Settings
from mrverify.vcs import Git, Repository, Snapshot, changed_paths

_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "XDG_CACHE_HOME")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")  # a formatter may have to be installed
_DOWNLOAD_SECONDS = 30.0
_LOADED_UNASKED = ("__init__", "__main__", "conftest", "setup", "sitecustomize", "usercustomize")


class BadClaim(MrverifyError):
    """The request is at fault, so the claim fails. Any other error leaves it undecided."""


def script_path(claim: Claim) -> str | None:
    """The path in the repository that a claim names, if it names one."""
    if claim.kind != "script" or is_url(claim.detail):
        return None
    return normpath(claim.detail.replace("\\", "/"))


def load_script(claim: Claim, home: Snapshot, settings: Settings) -> Script:
    if claim.kind == "scripted-diff":
        return Script("the scripted diff", os.fsencode(claim.detail), "bash")
    path = script_path(claim)
    if path is None:
        from mrverify.gate.download import download

        seconds = min(settings.timeout, _DOWNLOAD_SECONDS)
        return Script(claim.detail, download(claim.detail, settings.script_hosts, seconds))
    if path not in home.entries:
        near = [other for other in home.entries if basename(other).lower() == basename(path).lower()]
        mend = f"did you mean {near[0]}?" if near else "commit it, and give its path from the repository's root"
        raise BadClaim(f"commit {home.id[:9]} has no file {path}; {mend}")
    if not home.entries[path].is_file:
        raise BadClaim(f"{path} is a link or a submodule; name the script itself")
    return Script(path, home.read(path), place=path)


def with_siblings(script: Script, path: str | None, home: Snapshot, base: Snapshot, target: Snapshot) -> Script:
    """Let a script import the modules beside it, except those of the change that it has to reproduce."""
    if path is None:
        return script
    beside = {other for other in home.entries if other.endswith(".py") and dirname(other) == dirname(path)}
    paths = [other for other in beside - {path, *changed_paths(base, target)} if home.entries[other].is_file]
    home.preload(paths)
    return replace(script, siblings={basename(other): home.read(other) for other in paths})


def replay_options(settings: Settings, environment: Mapping[str, str], path: str | None = None) -> Options:
    names = (*_INHERITED, *_CERTIFICATES, *settings.script_env)
    inherited = {name: environment[name] for name in names if name in environment}
    return Options(settings=settings, env=inherited, leave_out=[path] if path else [])


def tree_without_script(overlay: Repository, base: str, target: str, path: str | None) -> str:
    """The target, less the script if it came with the change: the report names it, and it is no residue."""
    if path is None or path in overlay.snapshot(base).entries or path not in overlay.snapshot(target).entries:
        return target
    name = basename(path).removesuffix(".py")
    if name in _LOADED_UNASKED or name in sys.stdlib_module_names:  # such a file is part of the program too
        return target
    return _without(overlay.git, target, path)


def _without(git: Git, tree: str, path: str) -> str:
    name, _, rest = path.partition("/")
    entries = []
    for entry in git.records("ls-tree", "-z", "--full-tree", tree):
        head, _, entry_name = entry.partition("\t")
        if entry_name != name:
            entries.append(entry)
        elif rest:  # an empty folder may stay, since only files are compared
            entries.append(f"040000 tree {_without(git, head.split()[2], rest)}\t{name}")
    return git.text("mktree", "-z", "--missing", stdin=os.fsencode("".join(f"{entry}\0" for entry in entries)))
