"""Work that runs on another core gives what it gives on this one."""

import multiprocessing
import os
import subprocess
import sys

import pytest

from mrverify.forking import ONLY_WORKER, cores, forked, may_fork, sifted

pytestmark = pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="nothing forks here")


def test_the_task_runs_in_another_process():
    with forked(os.getpid) as wait:
        assert wait() != os.getpid()


def test_a_task_whose_process_dies_is_run_again_here():
    here = os.getpid()
    with forked(lambda: "done" if os.getpid() == here else os._exit(1)) as wait:
        assert wait() == "done"


def test_an_error_of_the_task_reaches_the_caller():
    with forked(lambda: 1 / 0) as wait, pytest.raises(ZeroDivisionError):
        wait()


def test_a_process_that_nothing_waits_for_is_ended():
    read, write = os.pipe()
    with forked(lambda: (os.write(write, b"%d" % os.getpid()), os.read(os.pipe()[0], 1))):
        child = int(os.read(read, 20))
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_later_copy_leaves_the_answer_to_the_process_that_asked():
    with forked(lambda: "from the copy", otherwise=lambda: "without it") as first, forked(first) as second:
        assert (second(), first()) == ("without it", "from the copy")


def test_sifting_spares_this_process_some_items_that_give_nothing(monkeypatch):
    monkeypatch.setattr("mrverify.forking.SECONDS_BEFORE_SIFTING", 0)
    tried = []

    def task(number, hint):
        tried.append((number, hint))
        return None if number % 5 else (number, f"hint {number}")

    assert sifted(task, range(20), "sifting") == [0, 5, 10, 15]
    assert len(dict(tried)) == len(tried) < 20
    assert (5, "hint 5") in tried


def test_the_items_of_a_sifter_that_dies_are_tried_here(monkeypatch):
    monkeypatch.setattr("mrverify.forking.SECONDS_BEFORE_SIFTING", 0)
    here = os.getpid()
    found = sifted(lambda number, _: (number, "") if os.getpid() == here else os._exit(1), range(5), "sifting")
    assert found == [*range(5)]


def test_a_copy_ends_with_a_parent_that_is_killed():
    script = "import time; from mrverify.forking import forked\n"
    script += "with forked(lambda: (print('working', flush=True), time.sleep(600))) as wait: wait()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.kill()
        assert parent.communicate(timeout=60)[0] == b""  # The pipe closes only when the copy is gone too.


@pytest.mark.parametrize(("name", "forks"), [(ONLY_WORKER, True), ("worker", False)])
def test_only_a_lone_worker_forks(name, forks):
    worker = multiprocessing.get_context("fork").Process(target=lambda: os._exit(may_fork()), name=name)
    worker.start()
    worker.join()
    assert worker.exitcode == forks
