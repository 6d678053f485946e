"""Results to report."""

from mrverify.gate.result import Claim, Commit, GateResult, Outcome
from mrverify.replay import Difference, ReplayResult
from mrverify.results import CheckResult, Excerpt, Hazard, Move, Rename, ReportedStep, Residue, Waiver

BASE, TARGET = "a" * 40, "b" * 40
ODD = (
    "[/red] <img src=x> </details> \x1b[2J \u202e \udcff ``` *a* _b_ ~c~ @name #12 :tada: $x$ &amp; "
    "[a](b) https://example.com www.example.com a@example.com %0A\n::error::x\n# h"
)


def excerpt(path, start, *lines):
    return Excerpt(path, start, start + len(lines) - 1, lines)


def edit(old, new):
    return Residue(
        "edited in total", excerpt("shop.py", 40, *old.split("\n")), excerpt("shop/sums.py", 7, *new.split("\n"))
    )


def move(name, path, length, new_name=None):
    lines = (f"def {name}():", *["    pass"] * (length - 1))
    return Move("function", name, new_name or name, excerpt("shop.py", 1, *lines), excerpt(path, 1, *lines))


def step(kind, name, summary, destination="shop/sums.py", verified=True):
    sides = (excerpt("shop.py", 1, f"def {name}():"),), (excerpt(destination, 1, f"def {name}():"),)
    return ReportedStep(kind, name, summary, verified, *sides)


def result(**parts):
    return CheckResult(BASE, TARGET, **{"labels": {"moved": 1200, "import": 4, "residue": 2}, **parts})


GONE = "shop no longer has total"
SPLIT = result(
    residue=(edit("    return price * count", "    return price + count"),),
    hazards=(
        Hazard("logger-name", "note", "shop/sums.py", 3, "the logger is now shop.sums"),
        Hazard("dangling-import", "breaks", "app.py", 12, GONE, "import it from shop.sums"),
        Hazard("dangling-import", "breaks", "cli.py", 3, GONE, "import it from shop.sums"),
    ),
    waivers=(Waiver(Hazard("stale-string", "suspect", "ci.yml", 9, "it names shop.py"), "only a label"),),
    moves=(
        move("_total", "shop/sums.py", 30, "total"),
        move("tax", "shop/sums.py", 10),
        move("show", "shop/ui.py", 10),
    ),
    renames=(Rename("function", "shop.py", "", "_total", "total"),),
    prose=(("target", excerpt("README.md", 5, "See shop/sums.py.")),),
    assumptions=("Nothing outside the repository imports shop.",),
    steps=(
        step("rename", "total", "_total was renamed to total"),
        step("move", "total", "_total moved from shop.py to shop/sums.py", verified=False),
        step("move", "tax", "tax moved from shop.py to shop/sums.py"),
        step("move", "show", "show moved from shop.py to shop/ui.py", "shop/ui.py"),
    ),
)

EXTRACTION = result(
    steps=(
        ReportedStep(
            "extract",
            "_prepare",
            "lines 40-41 of run became _prepare",
            False,
            tuple(excerpt("job.py", at, "    rows = load(path)", "    size = tp_size * len(rows)") for at in (40, 70)),
            (excerpt("job.py", 9, "def _prepare(path):", "    rows = load(path)", "    size = dp_size * len(rows)"),),
        ),
    )
)

LARGE = result(
    residue=tuple(Residue("new", None, excerpt(f"f{n}.py", 1, *["x" * 400] * 40)) for n in range(60)),
    hazards=tuple(Hazard("stale-string", "suspect", f"h{n}.py", 1, f"cause {n}") for n in range(60)),
    moves=tuple(move(f"m{n}", f"m{n}.py", 3) for n in range(60)),
    steps=tuple(step("move", f"m{n}", f"m{n} moved from shop.py to m{n}.py", f"m{n}.py") for n in range(60)),
)


def gate_of(*outcomes):
    return GateResult(BASE, TARGET, outcomes)


def failed(findings, subject="Split the shop", **parts):
    commit = Commit(TARGET, (BASE,), subject)
    return Outcome(commit, Claim("check", "--all"), failures=("it holds edits",), findings=findings, **parts)


def filled_with(text):
    """A gate's result with this text wherever a user's text can go."""
    place, hazard = excerpt(text, 1, text), Hazard("dangling-import", "breaks", text, 1, text, text)
    findings = result(
        residue=(Residue(text, place, excerpt(text, 3, f"{text} x"), text, (text,), (text,)),),
        hazards=(hazard, Hazard("location", "suspect", text, 1, text, text)),
        waivers=(Waiver(hazard, text),),
        moves=(Move("function", text, text, place, place),),
        renames=(Rename("method", text, text, text, text),),
        prose=(("base", place),),
        assumptions=(text,),
        steps=tuple(ReportedStep(kind, text, text, True, (place,), (place,)) for kind in ("move", "extract")),
    )
    replay = ReplayResult(BASE, TARGET, text, (Difference(text, "content", text, (f"+{text}",)),), hints=(text,))
    return gate_of(
        Outcome(None, Claim("script", text, text), errors=(text,)),
        failed(findings, text, replay=replay),
        Outcome(Commit(BASE, (), text), covered_by=text, notes=(text,)),
    )
