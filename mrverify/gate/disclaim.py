"""Take the claim out of a commit message, for a commit that no longer makes it."""

from __future__ import annotations

import re

from mrverify.gate.claims import WORD, commit_claim

_SCRIPT = re.compile(r"^-BEGIN VERIFY SCRIPT-\s*$.*?(?:^-END VERIFY SCRIPT-\s*$|\Z)", re.MULTILINE | re.DOTALL)
_CLAIMS = "Subject\n\nMechanical-Refactor: yes\n"


def with_claim(message: str, is_mechanical: bool) -> str:
    """The message as that of a commit which claims, by a plain trailer, to be mechanical; or which claims nothing."""
    message = WORD.sub("non_" * (not is_mechanical) + "mechanical_provable", _SCRIPT.sub("", message))
    subject, *body = message.strip().split("\n")
    subject = subject.removeprefix("scripted-diff:").strip()
    kept = [subject if subject and _is_silent(WORD.sub("", subject), "") else "Change the code"]
    kept += [line for line in body if _is_silent("Subject", WORD.sub("", line))]
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).rstrip() + "\n"
    if not is_mechanical:
        return text
    last = text.rpartition("\n\n")
    has_trailers = last[1] and all(re.match(r"[\w-]+: |[ \t]", line) for line in last[2].splitlines())
    return text + "\n" * (not has_trailers) + "Mechanical-Refactor: yes\n"


def _is_silent(subject: str, line: str) -> bool:
    """Whether this neither claims nor denies. A denial shows only beside a claim."""
    text = f"{subject}\n\n{line}\n"
    return commit_claim(text) is None and commit_claim(text + _CLAIMS) == commit_claim(_CLAIMS)
