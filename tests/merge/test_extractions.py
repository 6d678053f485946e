"""One side extracts some statements into a function, or inlines them, and the other edits the old form."""

import random

import pytest

from tests.merge.harness import changed, merge_files, printed

BLOCK = """    net = sum(items)
    extra = len(items) * 2
    if net > 100:
        net -= 5
    net += extra
"""
HEAD, FOOT = "def bill(items, rate):\n    extra = 0\n    print('start', extra)\n", "    return net * rate\n"
APP = "from shop import bill\n\nprint(bill([50, 70], 2), bill([1], 3))\n"
HELPER = f"def subtotal(items):\n{BLOCK}    return net\n"
WHOLE = changed({}, {"app.py": APP, "shop.py": HEAD + BLOCK + FOOT})
CALLER = f"{HEAD}    net = subtotal(items)\n{FOOT}"
EXTRACTED = changed(WHOLE, {"shop.py": f"from sums import subtotal\n\n\n{CALLER}", "sums.py": HELPER})
FOLLOW = {
    "number": ("net -= 5", "net -= 9"),
    "condition": ("net > 100", "net > 100 and len(items) > 5"),
    "new statement": ("    if net", "    print(extra, items)\n    if net"),
    "new block": ("    if net", "    if extra > 3:\n        net *= 2\n    if net"),
    "new variable": ("    if net > 100", "    limit = 130\n    if net > limit"),
    "deletion": ("    if net > 100:\n        net -= 5\n", ""),
    "new import": ("def ", "import math\n\n\ndef ", "net -= 5", "net -= math.sqrt(net)"),
    "keyword in a string": ("    if net", "    print('return, or break')  # yield\n    if net"),
}
STOP = {
    "variable that is not passed": ("net -= 5", "net -= rate"),
    "return": ("    if net", "    if not net % 2:\n        return 0\n    if net"),
    "value from above the block": ("extra = len(items) * 2", "extra = extra + 2"),
    "assignment made conditional": ("    extra = len(items) * 2", "    if net > 9:\n        extra = 7"),
    "new variable that is read below": ("    if net", "    rate = 7\n    if net"),
    "new read below": ("return net * rate", "if rate:\n        return net * rate + extra"),
}


def merged_prints(root, folder, base, refactor, work, is_ours=True):
    """Return whether the merge went through, having shown that it then prints what the work does."""
    merged, files = merge_files(root, base, *([refactor, work] if is_ours else [work, refactor]))
    if merged.outcome.is_clean:
        assert printed(folder / "merged", files) == printed(folder / "work", work), files
    return merged


@pytest.mark.parametrize("edit", FOLLOW.values(), ids=FOLLOW)
def test_edit_follows_an_extraction(history, tmp_path, edit):
    merged = merged_prints(history.root, tmp_path, WHOLE, EXTRACTED, changed(WHOLE, {"shop.py": edit}))
    assert merged.outcome.is_clean, merged.conflicts
    assert ("sums.py", "the edit of bill followed its statements into subtotal", 0) in merged.carried


@pytest.mark.parametrize("edit", FOLLOW.values(), ids=FOLLOW)
def test_edit_follows_an_inlining(history, tmp_path, edit):
    merged = merged_prints(history.root, tmp_path, EXTRACTED, WHOLE, changed(EXTRACTED, {"sums.py": edit}), False)
    assert merged.outcome.is_clean, (merged.conflicts, merged.outcome.messages)


@pytest.mark.parametrize("edit", STOP.values(), ids=STOP)
def test_edit_that_would_mean_something_else_stops(history, edit):
    merged, _ = merge_files(history.root, WHOLE, EXTRACTED, changed(WHOLE, {"shop.py": edit}))
    assert merged.conflicts


def test_doubt_is_a_short_conflict_in_the_helper(history):
    merged, files = merge_files(history.root, WHOLE, EXTRACTED, changed(WHOLE, {"shop.py": ("-= 5", "-= rate")}))
    assert list(merged.outcome.unmerged) == ["sums.py"]
    assert b"<<<<<<< HEAD\n        net -= 5\n=======\n        net -= rate\n>>>>>>> topic\n" in files["sums.py"]


def test_edit_of_one_of_two_copies_stops(history):
    other = f"\n\ndef quote(items):\n{BLOCK}    return net + 1\n"
    base = changed(WHOLE, {"shop.py": HEAD + BLOCK + FOOT + other})
    refactor = EXTRACTED | {
        "shop.py": EXTRACTED["shop.py"] + other.replace(BLOCK, "    net = subtotal(items)\n").encode()
    }
    work = changed(base, {"shop.py": HEAD + BLOCK.replace("-= 5", "-= 9") + FOOT + other})
    assert merge_files(history.root, base, refactor, work)[0].conflicts


def random_statement(chance):
    """Return the lines of a statement, what it reads, what it sets, and whether it surely does."""
    target, one, two = chance.choices("abcde", k=3)
    value, test = (
        f"({one} * {chance.randrange(2, 99)} + {chance.randrange(999)}) % 1009",
        f"{two} % {chance.choice('235')}",
    )
    return chance.choice(
        [
            *[([f"{target} = {value}"], {one}, {target}, True)] * 3,
            ([f"{target} += {value}"], {one, target}, {target}, True),
            ([f"print({value})"], {one}, set(), True),
            ([f"if {test}:", f"    {target} = {value}"], {one, two}, {target}, False),
            ([f"for {target} in range({test}):", f"    print({value})"], {one, two}, {target}, False),
        ]
    )


def live(statements, after):
    for _, reads, writes, is_sure in reversed(statements):
        after = after - (writes if is_sure else set()) | reads
    return after


def forms(chance):
    """Return a function whole, and with a run of its statements extracted."""
    body = [random_statement(chance) for _ in range(9)]
    start = chance.randrange(3)
    stop = start + chance.randrange(4, 7)
    results = sorted(live(body[stop:], {"a"}) & {name for each in body[start:stop] for name in each[2]})
    given, results = ", ".join(sorted(live(body[start:stop], set(results)))), ", ".join(results)

    def function(header, *lines):
        return "".join(f"{text}\n" for text in (header, *(f"    {line}" for line in lines), "", ""))

    above, block, below = (
        [line for each in part for line in each[0]] for part in (body[:start], body[start:stop], body[stop:])
    )
    head, app = "def main(a, b, c, d, e):", "for n in range(7):\n    print(main(n, n + 1, 3 * n, 7, n * n))\n"
    call = f"{results} = " * bool(results) + f"helper({given})"
    helper = function(f"def helper({given}):", *block, *[f"return {results}"] * bool(results))
    return function(head, *above, *block, *below, "return a") + app, helper + function(
        head, *above, call, *below, "return a"
    ) + app


def random_edit(chance, text):
    lines = text.splitlines(keepends=True)
    for _ in range(chance.randrange(1, 3)):
        at = chance.choice([at for at, line in enumerate(lines[:-2]) if line.startswith(" ")])
        margin = lines[at][: -len(lines[at].lstrip())]
        new = [f"{margin}{line}\n" for line in random_statement(chance)[0]]
        tweaked = lines[at].replace(*chance.choice([(" * ", " * 2 * "), ("(", f"({chance.choice('abcde')} + ")]), 1)
        wrapped = [f"{margin}if {chance.choice('abcde')} % 2:\n", f"    {lines[at]}"]
        lines[at : at + 1] = chance.choice([[], new, [*new, lines[at]], [tweaked], [tweaked], wrapped])
    return "".join(lines)


def play(seed, root, folder):
    chance = random.Random(seed)
    base, refactor = forms(chance)[:: 1 if seed % 3 else -1]
    base, refactor, work = ({"app.py": text.encode()} for text in (base, refactor, random_edit(chance, base)))
    if "FAILS" in printed(folder / "work", work):
        return "void"
    return "merged" if merged_prints(root, folder, base, refactor, work, seed % 2).outcome.is_clean else "stopped"


def test_random_edit_follows_a_random_extraction_or_stops(history, tmp_path):
    assert [play(seed, history.root, tmp_path / str(seed)) for seed in range(40)].count("merged") >= 8
