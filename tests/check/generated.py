"""Judge generated refactors by running both trees, and compare that with what `check` says of them."""

import builtins
import os
import random
import types
from collections import Counter

from mrverify.check import check
from mrverify.vcs import Entry, Repository
from mrverify.vcs.objects import write_blobs, write_tree


def outcome(files):
    """Return what `app.main()` gives, or the kind of error that it raises. The modules stay out of `sys.modules`."""
    loaded = {}

    def load(name, *args, **keywords):
        if f"{name}.py" not in files:
            return builtins.__import__(name, *args, **keywords)
        if name not in loaded:
            module = loaded[name] = types.ModuleType(name)
            module.__dict__["__builtins__"] = vars(builtins) | {"__import__": load}
            exec(compile(files[f"{name}.py"], name, "exec", dont_inherit=True), module.__dict__)
        return loaded[name]

    try:
        return repr(load("app").main())
    except Exception as error:
        return type(error)


def tree(repo, files):
    oids = write_blobs(repo.git, [text.encode() for text in files.values()])
    return write_tree(repo.git, {path: Entry("100644", oid) for path, oid in zip(files, oids, strict=True)})


def shown(files):
    return "\n".join(f"# {path}\n{text}" for path, text in files.items())


def judge(history, make, seeds, runs_all_code=True):
    """Count the refactors by whether they change behaviour and whether they pass. `make` gives both trees."""
    repo, counts = Repository.discover(history.root), Counter()
    for seed in range(int(os.environ.get("MRVERIFY_SEEDS", seeds))):
        base, target = make(random.Random(seed))
        before, after = outcome(base), outcome(target)
        if base != target and isinstance(before, str):
            result = check(repo, tree(repo, base), tree(repo, target), messages=[])
            story = f"seed {seed}: {before} became {after}\n{shown(base)}\nbecame\n{shown(target)}\n{result.hazards}"
            assert before == after or result.verdict != "mechanical", f"false pass at {story}"
            assert before != after or result.verdict != "broken" or not runs_all_code, f"false breaks at {story}"
            counts["changed" if before != after else "passed" if result.verdict == "mechanical" else "doubted"] += 1
    return counts
