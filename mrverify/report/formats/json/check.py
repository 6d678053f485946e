"""The JSON report of `check`."""

from __future__ import annotations

from typing import Any, get_args

from mrverify.results import CheckResult, Excerpt, Hazard, Label, Move, ReportedStep


def to_json(result: CheckResult) -> dict[str, Any]:
    head = {"schema": 1, "command": "check", "verdict": result.verdict, "base": result.base, "target": result.target}
    return head | findings_json(result)


def findings_json(result: CheckResult) -> dict[str, Any]:
    """The keys that `run` and each commit of `gate` share with `check`."""
    return {
        "lines": {"changed": result.changed_lines} | {label: result.labels.get(label, 0) for label in get_args(Label)},
        "residue": [
            {"side": side, **_span(excerpt), "reason": residue.reason, "group": group, "text": list(excerpt.lines)}
            for group, residue in enumerate(result.residue)
            for side, excerpt in (("base", residue.base), ("target", residue.target))
            if excerpt
        ],
        "hazards": [hazard_json(hazard) for hazard in result.hazards],
        "waivers": [hazard_json(waiver.hazard) | {"reason": waiver.reason} for waiver in result.waivers],
        "prose": [{"side": side, **_span(excerpt)} for side, excerpt in result.prose],
        "moves": [_move(move) for move in result.moves],
        "renames": [
            {"kind": rename.kind, "path": rename.path, "owner": rename.owner, "old": rename.old, "new": rename.new}
            for rename in result.renames
        ],
        "assumptions": list(result.assumptions),
        "steps": [_step(step) for step in result.steps],
    }


def hazard_json(hazard: Hazard) -> dict[str, Any]:
    return {key: getattr(hazard, key) for key in ("rule", "severity", "path", "line", "message", "mend")}


def _span(excerpt: Excerpt) -> dict[str, Any]:
    return {"path": excerpt.path, "start": excerpt.start, "end": excerpt.end}


def _move(move: Move) -> dict[str, Any]:
    return {
        "kind": move.kind,
        "base": {"name": move.old_name, **_span(move.base)},
        "target": {"name": move.new_name, **_span(move.target)},
        "edited": move.edited,
    }


def _step(step: ReportedStep) -> dict[str, Any]:
    places = {"base": list(map(_span, step.base)), "target": list(map(_span, step.target))}
    return {"kind": step.kind, "name": step.name, "summary": step.summary, "verified": step.verified, **places}
