"""A pickle in the repository is a user of the names that it holds."""

import gzip
import lzma
import pickle
import subprocess
import sys

import pytest

CRATE = "class Crate:\n    size = 3\n"
REST = "def empty():\n    return 0\n"


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("is_kept", [False, True])
def test_a_moved_class_must_stay_importable(compare, tmp_path, protocol, is_kept):
    (tmp_path / "depot.py").write_text(CRATE)
    code = f"import depot, pickle, sys; pickle.dump(depot.Crate(), sys.stdout.buffer, {protocol})"
    data = subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True, check=True).stdout
    result = compare(
        {"depot.py": CRATE + REST, "stock.pkl": data},
        {"depot.py": "from crates import Crate\n" * is_kept + REST, "crates.py": CRATE},
    )
    alarms = [(each.rule, each.path) for each in result.hazards if each.severity != "note"]
    assert alarms == ([] if is_kept else [("stale-string", "stock.pkl")])


def test_a_renamed_attribute_is_stale_in_a_pickled_instance(compare, tmp_path):
    crate = "class Crate:\n    def __init__(self):\n        self.size = 3\n"
    (tmp_path / "depot.py").write_text(crate)
    code = "import depot, pickle, sys; pickle.dump(depot.Crate(), sys.stdout.buffer)"
    data = subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True, check=True).stdout
    result = compare({"depot.py": crate, "stock.pkl": data}, {"depot.py": crate.replace("size", "volume")})
    assert [each.path for each in result.hazards if each.severity == "suspect"] == ["stock.pkl"]


@pytest.mark.parametrize(
    ("name", "pack"), [("a.pkl.gz", gzip.compress), ("a.p.xz", lzma.compress), ("a.pkl.bz2", bytes)]
)
def test_a_compressed_pickle_is_unpacked(compare, name, pack):
    result = compare(
        {"depot.py": CRATE + REST, name: pack(b"cdepot\nCrate\n.")}, {"depot.py": REST, "crates.py": CRATE}
    )
    assert [each.path for each in result.hazards if each.severity == "suspect"] == [name]
