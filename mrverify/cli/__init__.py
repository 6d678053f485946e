"""The command line: a table of commands, and the one place where errors become exit codes."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence

import click

from mrverify import __version__
from mrverify.errors import MrverifyError
from mrverify.escaping import printable

# Each is `command` in the module of that name, imported on first use. Its callback returns the exit code.
COMMANDS = {
    "run": "Replay a script on the base and compare with the target.",
    "check": "Account for every changed line, and report what broke.",
    "plan": "Show what depends on what in a module or class, and propose a split.",
    "apply": "Run a script onto the working tree, and format.",
    "fix": "Mend the imports and paths that a move or a rename left behind.",
    "infer": "Write the script that makes a commit.",
    "untangle": "Split a change into a mechanical commit and the rest.",
    "gate": "Verify the commits of a pull request that claim to be mechanical.",
    "init": "Add the Claude skill and the CI workflow to this repository.",
    "demo": "See it work on a small throwaway repository.",
}

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's own 700 would search for garbage all through the imports.
_EPILOG = """\b
Examples:
  mrverify demo
  mrverify check main...HEAD
  mrverify apply transform.py
  mrverify run transform.py --base HEAD~1 --target HEAD

Exit status: 0 verified, 1 not verified, 2 could not decide.
"""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            import difflib

            if cmd_name == "verify":  # the skill's word for a review
                ctx.fail("no such command 'verify'; use `check` for a commit or a range, and `gate` for a pull request")
            nearest = difflib.get_close_matches(cmd_name, COMMANDS, n=1)
            ctx.fail(f"no such command {cmd_name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_LazyGroup, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="mrverify %(version)s")
def _group() -> None:
    """Verify that a refactor is only mechanical."""


def main(argv: Sequence[str] | None = None) -> int:
    args = list(sys.argv[1:] if argv is None else argv)

    def dispatch() -> int:
        with _group.make_context("mrverify", list(args)) as context:
            return int(_group.invoke(context))

    command = next((arg for arg in args if arg in COMMANDS), "")
    spare_the_collector()
    return exit_code(dispatch, command, as_json="--json" in args)


def spare_the_collector() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search every syntax tree for garbage as it exits


class _Stopped(KeyboardInterrupt):
    """SIGTERM or SIGHUP, unwinding as Ctrl-C does."""


def _stop(number: int, frame: object) -> None:
    raise _Stopped(number)


def exit_code(action: Callable[[], int], command: str, as_json: bool = False) -> int:
    """Run a command. Whatever goes wrong in it, the status is neither 0 nor 1, which are verdicts."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not fit the terminal's encoding
    try:
        code = action()
        sys.stdout.flush()
        return code
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as bare:
        bare.show()
        return 2
    except BaseException as error:
        if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
            return 2  # as after `| head`, where rich would exit with 1
        _report(_explain(error), command, as_json)
        if isinstance(error, KeyboardInterrupt):
            return 128 + int(error.args[0] if isinstance(error, _Stopped) else signal.SIGINT)
        return 2


def _explain(error: BaseException) -> str:
    if isinstance(error, MrverifyError):
        return str(error)
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        return error.format_message() + (f"\nSee `{context.command_path} --help`." if context else "")
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return "interrupted before a verdict"
    if isinstance(error, MemoryError):
        return "out of memory before a verdict; give it more, or verify a smaller change"
    if os.environ.get("MRVERIFY_DEBUG"):
        import traceback

        traceback.print_exception(error)
    if isinstance(error, OSError):
        return f"{error}; mend that and run the command again"
    return f"a fault in mrverify ({type(error).__name__}: {error}); set MRVERIFY_DEBUG=1 for a traceback to report"


def _report(message: str, command: str, as_json: bool) -> None:
    import json

    # A message may quote a path or a script's output, which must not drive the terminal.
    shown = printable(message, keep="\n\t")
    report = {"schema": 1, "command": command, "verdict": "error", "error": message}
    for stream, text in ((sys.stdout, json.dumps(report) + "\n" if as_json else ""), (sys.stderr, f"error: {shown}\n")):
        try:
            stream.write(text)
            stream.flush()
        except OSError:  # a closed pipe or a full disk; Python would flush again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
