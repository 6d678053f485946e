"""Read the claim that a commit message makes.

A claim that is overlooked passes unverified, so this accepts more spellings than git's own trailer parser.
"""

from __future__ import annotations

import re
import unicodedata
from difflib import SequenceMatcher

from mrverify.gate.result import Claim

_BEGIN, _END = "-BEGIN VERIFY SCRIPT-", "-END VERIFY SCRIPT-"
_MARKER = re.compile(r"-(BEGIN|END)[ a-zA-Z]*-")
_LINE_START = r"(?! {4}|\t)\s?\s?\s?(?:[-*] )?"
_TRAILER = re.compile(_LINE_START + r"mechanical[-_]?refactor\s*:(?P<value>.*)", re.I)
_NEARLY_A_TRAILER = re.compile(_LINE_START + r"\**(?P<key>me[a-z]+[-_ ]?re[a-z]+)[\s*:=]+(?P<value>.*)", re.I)
WORD = re.compile(r"(?<![0-9A-Za-z_])(non_)?mechanical_provable(?![0-9A-Za-z_])")
_YES, _NO = ("yes", "true"), ("no", "false")
_LOOKALIKES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-") | {"\uff1a": ":", "\xa0": " "})
_QUOTES = "`'\"<>\u2018\u2019\u201c\u201d"


def plain_text(text: str) -> str:
    """Without the characters that editors slip in: invisible ones, other line endings, typographic dashes."""
    text = re.sub(r"\r+\n?", "\n", text).translate(_LOOKALIKES)
    return text if text.isascii() else "".join(char for char in text if unicodedata.category(char) != "Cf")


def unquoted(value: str) -> str:
    return value.strip().rstrip(".,;").strip(_QUOTES).strip()


def is_url(location: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*://", location, re.I) is not None


def names_a_script(value: str) -> bool:
    return is_url(value) or value.lower().endswith(".py")


def commit_claim(message: str) -> Claim | None:
    subject, *body = message.replace("\r\n", "\n").lstrip("\ufeff \t\n").split("\n")
    script, rest = _split_script(body)
    lines = plain_text("\n".join([subject, *rest])).split("\n")
    claims = [*_scripted_diff(subject, body, script)]
    denials = []
    for value in _trailer_values(lines):
        source = f"Mechanical-Refactor: {value}"
        if value.lower() in _NO:
            denials.append(source)
        elif value.lower() in _YES:
            claims.append(Claim("check", source))
        elif names_a_script(value):
            claims.append(Claim("script", source, value))
        else:
            claims.append(Claim("malformed", source, "the trailer takes `yes`, `no` or the path of a Python script"))
    for word in WORD.finditer("\n".join(lines)):
        if word[1]:
            denials.append(word[0])
        else:
            claims.append(Claim("check", word[0]))
    return _one_claim(claims, denials)


def _one_claim(claims: list[Claim], denials: list[str]) -> Claim | None:
    """A script outranks a plain claim, since it says more."""
    if not claims:
        return None
    if malformed := [claim for claim in claims if claim.kind == "malformed"]:
        return malformed[0]
    if denials:
        return Claim("malformed", claims[0].source, f"the message also says `{denials[0]}`; keep one of the two")
    scripts = list(dict.fromkeys(claim for claim in claims if claim.kind != "check"))
    if len(scripts) > 1:
        return Claim("malformed", scripts[0].source, f"the message also has `{scripts[1].source}`; name one script")
    return (scripts or claims)[0]


def _trailer_values(lines: list[str]) -> list[str]:
    values = []
    for at, line in enumerate(lines):
        exact = _TRAILER.match(line)
        if found := exact or _near_miss(line):
            value = found["value"].strip().strip("*")
            if not value and lines[at + 1 : at + 2] and lines[at + 1].startswith((" ", "\t")):
                value = lines[at + 1]
            value = unquoted(value)
            # "Mechanical refactor: move the parser" is a sentence, and as a subject so is the trailer's own spelling.
            may_be_prose = at == 0 or not exact
            if not may_be_prose or value.lower() in _YES or (names_a_script(value) and " " not in value):
                values.append(value)
    return values


def _near_miss(line: str) -> re.Match[str] | None:
    """The trailer with a slip in its key, in bold, or without its colon."""
    found = _NEARLY_A_TRAILER.match(line)
    if found and SequenceMatcher(None, found["key"].lower(), "mechanical-refactor").ratio() >= 0.85:
        return found
    return None


def _split_script(body: list[str]) -> tuple[list[str], list[str]]:
    """The lines inside the markers, and those outside. As in Bitcoin Core, blocks join and the last may stay open."""
    inside: list[str] = []
    outside: list[str] = []
    current = outside
    for line in body:
        if line.rstrip() in (_BEGIN, _END):
            current = inside if line.rstrip() == _BEGIN else outside
        else:
            current.append(line)
    return inside, outside


def _scripted_diff(subject: str, body: list[str], script: list[str]) -> list[Claim]:
    source = "scripted-diff"
    if subject.startswith("scripted-diff:"):
        if "".join(script).strip():
            return [Claim("scripted-diff", source, "\n".join(script) + "\n")]
        return [Claim("malformed", source, f"it has no script; put one between the lines {_BEGIN} and {_END}")]
    if any(_MARKER.fullmatch(line.rstrip()) for line in body):
        return [
            Claim("malformed", source, "the message has a script block, so start its subject with `scripted-diff:`")
        ]
    return []
