import pytest

from tests.merge import cases, reshapings
from tests.merge.harness import merge_files, printed

MERGES, STOPS = cases.MERGES + reshapings.MERGES, cases.STOPS + reshapings.STOPS


def sides(case, listed):
    """Either side may hold the refactor, so the cases take turns."""
    base, refactor, work = case.trees()
    return (base, refactor, work) if listed.index(case) % 2 else (base, work, refactor)


@pytest.mark.parametrize("case", MERGES, ids=str)
def test_work_follows_the_refactor(history, tmp_path, case):
    merged, files = merge_files(history.root, *sides(case, MERGES))
    assert merged.outcome.is_clean, (merged.conflicts, merged.outcome.messages)
    wanted = case.prints or printed(tmp_path / "work", case.trees()[2])
    assert "FAILS" not in wanted
    assert printed(tmp_path / "merged", files) == wanted
    for path, text in case.has.items():
        assert text in files[path].decode()
    for path, text in case.lacks.items():
        assert text not in files[path].decode()


@pytest.mark.parametrize("case", STOPS, ids=str)
def test_merge_stops(history, case):
    merged, _ = merge_files(history.root, *sides(case, STOPS))
    assert not merged.outcome.is_clean
    assert any(case.stops in note.text and note.path in merged.outcome.unmerged for note in merged.conflicts)
