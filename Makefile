PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test quick lint setup

demo: $(READY)
	$(BIN)/mrverify demo

# Most tests start the command, which would compile its modules each time where Python is told to keep no bytecode.
test: $(READY)
	$(BIN)/python -m compileall -q mrverify
	$(BIN)/python -m pytest -q -n auto

quick: $(READY)
	$(BIN)/python -m pytest -q -n auto tests/model $(addprefix tests/check/test_,alarms.py hazard_docs.py libraries.py residue.py)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@

.PHONY: reference real-package

MILES ?= .cache/miles
MRVERIFY = $(abspath $(BIN))/mrverify

reference: $(READY) | $(MILES)
	cd "$(MILES)" && "$(MRVERIFY)" run "$(CURDIR)/transforms/rollout_split.py" --formatter none
	cd "$(MILES)" && "$(MRVERIFY)" run "$(CURDIR)/transforms/manager_reorder.py" --formatter none

# The two commits are on a pull request's branch, which a plain clone may not bring.
.cache/miles:
	rm -rf $@.partial
	git init -q $@.partial
	git -C $@.partial fetch -q https://github.com/radixark/miles refs/pull/1070/head:refs/heads/reference main:refs/heads/upstream
	mv $@.partial $@

REAL = .venv-real-package

real-package: $(READY) $(REAL)/.ready
	$(BIN)/python tests/real_package/exercise.py $(REAL)/miles_rl-0.0.2-py3-none-any.whl $(REAL)/bin/python

$(REAL)/.ready: tests/real_package/requirements.txt tests/real_package/wheel.txt
	$(PYTHON) -m venv $(REAL)
	$(REAL)/bin/python -m pip install -q -r tests/real_package/requirements.txt
	$(REAL)/bin/python -m pip download -q --no-deps --only-binary :all: --require-hashes -r tests/real_package/wheel.txt -d $(REAL)
	touch $@

.PHONY: bench

BENCH = .venv-bench

# Installed as users have it, with its bytecode compiled.
bench: | $(MILES)
	test -x $(BENCH)/bin/pip || $(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/python -m pip install -q . rope
	$(BENCH)/bin/python -m pip download -q --no-deps --only-binary :all: --require-hashes -r tests/real_package/wheel.txt -d $(BENCH)
	$(BENCH)/bin/python benchmarks/bench.py "$(MILES)" $(BENCH)/miles_rl-0.0.2-py3-none-any.whl $(ARGS)
