"""Format the files that a script touched, as the base's configuration asks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mrverify.errors import MrverifyError
from mrverify.replay.formatting.tools import Formatters
from mrverify.replay.result import Formatting
from mrverify.replay.scratch import Scratch
from mrverify.settings import Settings
from mrverify.vcs import Snapshot, changed_paths

_MOST_ROUNDS = 3  # one hook can make work for an earlier one, and an author reruns them until they are content

_Stage = Callable[[], None]


def format_touched(
    scratch: Scratch,
    made: Snapshot,
    settings: Settings,
    until: Callable[[Snapshot], bool],
    on_step: Callable[[str], None],
) -> tuple[Snapshot, Formatting]:
    """Format until the tree is as wanted or nothing changes. What a formatter does to other files is dropped."""
    files = [path for path in changed_paths(scratch.base, made) if path in made.entries and made.entries[path].is_file]
    route = settings.formatter.lower()
    if route in ("none", "") or not files:
        return made, Formatting()
    formatters = Formatters(scratch, files, settings.timeout, on_step)
    if route not in ("auto", "pre-commit"):
        formatters.command(settings.formatter)
        return scratch.refresh(files), Formatting(formatters.runs)
    stages, skipped = _plan(formatters, route)
    made = _repeat(stages, made, partial(scratch.refresh, files), until)
    notes = [f"The hook {hook} reports a fault in what the script made." for hook in formatters.complaints]
    return made, Formatting(formatters.runs, skipped, tuple(notes))


def _repeat(
    stages: list[_Stage], made: Snapshot, read: Callable[[], Snapshot], until: Callable[[Snapshot], bool]
) -> Snapshot:
    for _ in range(_MOST_ROUNDS):
        before = made.id
        for stage in stages:
            stage()
            made = read()
            if until(made):
                return made
        if made.id == before:
            break
    return made


def _plan(formatters: Formatters, route: str) -> tuple[list[_Stage], tuple[str, ...]]:
    """The stages of one round, and the ids of the hooks that none of them can run."""
    from identify.identify import tags_from_path

    from mrverify.replay.formatting.hooks import read_config

    scratch = formatters.scratch
    config, program = read_config(scratch.base), formatters.find_pre_commit()
    if route == "pre-commit":
        if not program:
            raise MrverifyError("neither pre-commit nor prek is on PATH; install one, or pass --formatter auto")
        if not config:
            raise MrverifyError("the base has no .pre-commit-config.yaml; pass --formatter none or a command")
        return [partial(formatters.pre_commit, program, config.source)], ()
    if not config:
        return [], ()
    tags = {path: tags_from_path(str(scratch.root / path)) for path in formatters.files}
    hooks = config.hooks(tags, skip={name.strip() for name in scratch.env.get("SKIP", "").split(",")})
    known, unknown = [hook for hook in hooks if hook.tool], [hook for hook in hooks if not hook.tool]

    def run_known() -> None:
        for hook in known:
            formatters.known_hook(hook)

    stages: list[_Stage] = [run_known] if known else []
    if unknown and program:
        return [*stages, partial(formatters.pre_commit, program, config.narrowed(unknown))], ()
    return stages, tuple(dict.fromkeys(hook.id for hook in unknown))
