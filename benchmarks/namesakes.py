"""Changes in which many definitions or files have one name, so that a search for it finds them all."""

from __future__ import annotations

from shapes import Files, Shape, repeated


def _files(count: int, path: str, text: str, **words: str) -> Files:
    return {path.format(n=number, **words): text.format(n=number, **words) for number in range(count)}


def renamed_overrides(count: int) -> tuple[Files, Files]:
    def files(name: str) -> Files:
        heir = "from base import Base\n\n\nclass Job{n}(Base):\n"
        heir += "    def {name}(self):\n        return super().{name}() + {n}\n"
        base = f"class Base:\n    def {name}(self):\n        return 0\n"
        return {"base.py": base} | _files(count, "job{n}.py", heir, name=name)

    return files("go_on"), files("carry_on")


def classes_that_rename_one_attribute(count: int) -> tuple[Files, Files]:
    box = "class Box{n}:\n    def __init__(self):\n        self.{name} = {n}\n\n"
    box += "    def get(self):\n        return self.{name}\n"
    return _files(count, "box{n}.py", box, name="_held"), _files(count, "box{n}.py", box, name="_kept")


def renamed_members_and_their_unknown_uses(count: int) -> tuple[Files, Files]:
    """Each use may be of any of the members."""
    job = "class Job{n}:\n    def {name}(self):\n        return {n}\n"
    uses = _files(count, "use{n}.py", "def start{n}(job):\n    return job.go_on()\n")
    return uses | _files(count, "job{n}.py", job, name="go_on"), uses | _files(count, "job{n}.py", job, name="carry_on")


def renamed_parameters_and_their_unknown_calls(count: int) -> tuple[Files, Files]:
    job = "class Job{n}:\n    def run(self, {name}):\n        return {name} + {n}\n"
    uses = _files(count, "use{n}.py", "def start{n}(job):\n    return job.run(size={n})\n")
    return uses | _files(count, "job{n}.py", job, name="size"), uses | _files(count, "job{n}.py", job, name="count")


def edited_docstrings_and_readers_of_docstrings(count: int) -> tuple[Files, Files]:
    function = 'def work{n}():\n    """{prose}"""\n    return {n}\n'
    readers = _files(count, "read{n}.py", "def show(thing):\n    return thing.__doc__\n")
    before, after = (_files(count, "work{n}.py", function, prose=each) for each in ("Old.", "New."))
    return readers | before, readers | after


def dataclasses_that_rename_one_field(count: int) -> tuple[Files, Files]:
    def files(name: str) -> Files:
        row = "@dataclasses.dataclass\nclass Row{n}:\n    {name}: int\n\n\n"
        row += "def make{n}():\n    return Row{n}({name}=1).{name}\n\n\n"
        return {"rows.py": "import dataclasses\n\n\n" + repeated(count, row, name=name)}

    return files("row_size"), files("row_length")


def annotated_methods_of_one_name(count: int) -> tuple[Files, Files]:
    job = "class Job{n}:\n    def go(self, size{hint}):\n        return size + {n}\n\n\n"
    job += "def start{n}(job):\n    return job.go({n})\n\n\n"
    return {"jobs.py": repeated(count, job, hint="")}, {"jobs.py": repeated(count, job, hint=": int")}


def annotated_functions_of_one_name(count: int) -> tuple[Files, Files]:
    script = "def main(size{hint}):\n    return size + {n}\n\n\nprint(main(1))\n"
    return _files(count, "job{n}.py", script, hint=""), _files(count, "job{n}.py", script, hint=": int")


def extracted_methods_of_one_name(count: int) -> tuple[Files, Files]:
    head, work = "class Job{n}:\n    def run(self, size):\n", "        print(size, {n})\n        print(self.name)\n"
    extracted = "        self._show(size)\n        return size\n\n    def _show(self, size):\n" + work
    before, after = head + work + "        return size\n", head + extracted
    return _files(count, "job{n}.py", before), _files(count, "job{n}.py", after)


def inlined_functions_of_one_name(count: int) -> tuple[Files, Files]:
    before = "def _show(size):\n    print(size, {n})\n\n\ndef run(size):\n    _show(size)\n    return size\n"
    after = "def run(size):\n    print(size, {n})\n    return size\n"
    return _files(count, "job{n}.py", before), _files(count, "job{n}.py", after)


def copies_of_a_function_that_become_one(count: int) -> tuple[Files, Files]:
    helper, user = "def grow(size):\n    print(size)\n    return size + 1\n", "\n\ndef run():\n    return grow({n})\n"
    importers = _files(count, "job{n}.py", "from sizes import grow\n" + user)
    return _files(count, "job{n}.py", helper + user), {"sizes.py": helper} | importers


def copies_of_a_method_that_are_pulled_up(count: int) -> tuple[Files, Files]:
    base, heir = "class Base:\n    size = 0\n", "\n\nclass Job{n}(Base):\n    size = {n}\n"
    method = "\n    def go(self):\n        return self.size\n"
    return {"jobs.py": base + repeated(count, heir + method)}, {"jobs.py": base + method + repeated(count, heir)}


def moved_packages_with_modules_of_one_name(count: int) -> tuple[Files, Files]:
    def files(top: str) -> Files:
        models = _files(count, "{top}/app{n}/models.py", "from {top}.core import MOST\n\nSIZE = MOST + {n}\n", top=top)
        packages = _files(count, "{top}/app{n}/__init__.py", "from . import models\n", top=top)
        return models | packages | {f"{top}/__init__.py": "", f"{top}/core.py": "MOST = 1\n"}

    return files("shop"), files("store")


def edited_documents_of_one_name(count: int) -> tuple[Files, Files]:
    """As many scripts name another document of that name."""
    scripts = _files(count, "tool{n}.py", 'def read{n}():\n    return open("other{n}/README.md")\n')
    before, after = (_files(count, "set{n}/README.md", "Set {n} is {word}.\n", word=word) for word in ("old", "new"))
    return scripts | before, scripts | after


def edited_documents_and_patterns_for_documents(count: int) -> tuple[Files, Files]:
    scripts = _files(count, "tool{n}.py", 'def read{n}(folder):\n    return folder.glob("*.md")\n')
    before, after = (_files(count, "docs/set{n}/use.md", "Set {n} is {word}.\n", word=word) for word in ("old", "new"))
    return scripts | before, scripts | after


def moved_readers_and_patches_of_computed_names(count: int) -> tuple[Files, Files]:
    """Each patch may be of any name that the moved functions read."""
    test = 'import sys\n\n\ndef test_it(name):\n    setattr(sys.modules["jobs"], name, {n})\n'
    kept = {"sizes.py": repeated(count, "SIZE{n} = {n}\n")} | _files(count, "test_{n}.py", test)
    imports = repeated(count, "from sizes import SIZE{n}\n")
    jobs = imports + repeated(count, "\n\ndef job{n}():\n    return SIZE{n}\n")
    left = imports + repeated(count, "from work import job{n}\n")
    return kept | {"jobs.py": jobs}, kept | {"jobs.py": left, "work.py": jobs}


NAMESAKES: dict[Shape, int] = {
    renamed_overrides: 0,
    classes_that_rename_one_attribute: 0,
    renamed_members_and_their_unknown_uses: 1,
    renamed_parameters_and_their_unknown_calls: 1,
    edited_docstrings_and_readers_of_docstrings: 0,
    dataclasses_that_rename_one_field: 1,
    annotated_methods_of_one_name: 0,
    annotated_functions_of_one_name: 0,
    extracted_methods_of_one_name: 0,
    inlined_functions_of_one_name: 0,
    copies_of_a_function_that_become_one: 0,
    copies_of_a_method_that_are_pulled_up: 0,
    moved_packages_with_modules_of_one_name: 0,
    edited_documents_of_one_name: 0,
    edited_documents_and_patterns_for_documents: 0,
    moved_readers_and_patches_of_computed_names: 1,
}
