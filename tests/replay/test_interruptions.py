"""Signals and a lack of space: the repository loses nothing, nothing is left behind, and the next run works."""

import os
import resource
import signal

import pytest

from mrverify.replay.environments import install

# Runs the command line, and sends it a signal just before the nth step that changes something outside it.
SIGNAL_AT_STEP = """
import os, sys
from mrverify.cli import main
number, left, root, *args = sys.argv[1:]
left, pid = int(left), os.getpid()
def hook(event, details):
    global left
    git = event == "subprocess.Popen" and not {"version", "rev-parse", "ls-tree"} & set(map(str, details[1]))
    file = event in ("os.rename", "os.remove") and str(details[0]).startswith(root)
    if os.getpid() == pid and (git or file):
        left -= 1
        if left == -1:
            os.kill(pid, int(number))
sys.addaudithook(hook)
sys.exit(main(args))
"""


def leftovers(case):
    return [*case.temp.iterdir(), *case.root.glob(".mrverify*")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("plain_python", [False, True])
def test_signal_while_the_script_runs(case, number, plain_python):
    pid = case.home / "pid"
    case.commits().write(f"exec_command('sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait')")
    with case.script.open("a") as script:
        script.write("import mechanical_refactor_verify_utils as u\nu.verify_mechanical_refactor('@~', '@', transform)")
    process = case.launch(
        *([] if plain_python else ["-m", "mrverify", "run"]),
        case.script,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    case.wait_for(pid.exists)
    process.send_signal(number)
    stdout, stderr = process.communicate()
    if number != signal.SIGKILL:
        assert (process.returncode, stdout, stderr) == (128 + number, "", "error: interrupted before a verdict\n")
        assert not leftovers(case)
    case.wait_for(lambda: case.has_ended(int(pid.read_text())) and not leftovers(case))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_apply_stopped_at_each_step(case, number):
    case.start({"old": "text\n", "mine": "a"}).write(case.MOVE + "os.rename('old', 'new')")
    before = case.state(with_git=False)
    assert case.cli("apply").returncode == 0
    after = case.state(with_git=False)
    for step in range(100):
        case.history.git("checkout", "-q", ".")
        case.history.git("clean", "-qf", "geo", "new")
        process = case.launch("-c", SIGNAL_AT_STEP, int(number), step, case.root, "apply", case.script)
        _, said = process.communicate()
        if process.returncode == 0:
            break
        now = case.state(with_git=False, with_staging=False)
        if now not in (before, after):
            assert number == signal.SIGKILL
            assert all(entry in (before.get(path), after.get(path)) for path, entry in now.items())
            assert case.cli("apply").returncode == 0
            assert case.state(with_git=False, with_staging=False) == after
        assert number == signal.SIGKILL or ("All the files were written" in said) == (now == after)
        assert number == signal.SIGKILL or not leftovers(case)
    assert 10 < step < 99
    case.wait_for(lambda: not leftovers(case))


def test_run_stopped_at_each_step(case):
    before = case.commits().state()
    for step in range(100):
        process = case.launch("-c", SIGNAL_AT_STEP, int(signal.SIGTERM), step, case.root, "run", case.script)
        stdout, stderr = process.communicate()
        assert (case.state(), leftovers(case), "Traceback" in stderr) == (before, [], False)
        if process.returncode == 0:
            break
        assert (process.returncode, stdout) == (143, "")
    assert 5 < step < 99


@pytest.mark.parametrize("command", ["run", "apply"])
def test_write_that_fails_for_lack_of_room(case, command):
    case.commits({"large": os.urandom(200_000)})
    if command == "apply":
        case.history.git("checkout", "-q", case.base)
    before = case.state()
    process = case.launch(
        *("-m", "mrverify", command, case.script),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout, "Traceback" in stderr) == (2, "", False)
    assert (case.state(), leftovers(case)) == (before, [])
    assert case.cli(command).returncode == 0


@pytest.mark.parametrize("sign", ["*.lock", "*/pyvenv.cfg", "*/bin/autoflake"])
def test_killed_install_is_built_again(case, monkeypatch, sign):
    cache = case.home / "cache"
    monkeypatch.setenv("MRVERIFY_CACHE", str(cache))
    source = "from mrverify.replay.environments import install; install(['autoflake==2.0.2'], print)"
    process = case.launch("-c", source)
    case.wait_for(lambda: any((cache / "formatters").glob(sign)))
    process.kill()
    process.communicate()
    assert os.system(f"{install(['autoflake==2.0.2'], print)}/autoflake --version") == 0
