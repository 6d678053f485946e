"""Print each benchmark as a ratio measured in this run. docs/benchmarks.md has the method."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import growth
import peers
import rebase
import scale

TRANSFORMS = Path(__file__).resolve().parent.parent / "transforms"
PARTS = ("verifier", "rope", "tree", "change", "growth", "start-up", "rebase")


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("miles", type=path, help="a clone of radixark/miles")
    parser.add_argument("wheel", type=path, help="the wheel of miles-rl 0.0.2")
    parser.add_argument("--split", type=path, default=TRANSFORMS / "rollout_split.py")
    parser.add_argument("--reorder", type=path, default=TRANSFORMS / "manager_reorder.py")
    parser.add_argument("--only", choices=PARTS, action="append")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        parts = (
            peers.beside_miles(args.miles, args.split, args.reorder, scratch),
            peers.beside_rope(args.miles, scratch),
            scale.small_move(args.wheel, scratch),
            scale.package_rename(args.wheel, scratch),
            growth.tenfold(scratch),
            scale.start_up(scratch),
            rebase.over_the_split(args.miles, scratch),
        )
        missed = 0
        for row in (
            row for part, rows in zip(PARTS, parts, strict=True) if part in (args.only or PARTS) for row in rows
        ):
            print(f"{row.work}: {row.figures} (bar {row.bar}, {'met' if row.is_met else 'MISSED'})", flush=True)
            missed += not row.is_met
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
