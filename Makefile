PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests marked "slow" run only in CI, or with `make test WHICH=`.
WHICH ?= $(if $(CI),,-m "not slow")
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench clean

demo: $(VENV)/.base
	@if $(BIN)/grader doctor >/dev/null 2>&1; then isolation=sandbox; else isolation=process; \
	echo "Notice: this machine cannot confine student code (see 'grader doctor')."; \
	echo "The demo grades only the shipped samples, so it goes on with --isolation process."; fi; \
	$(BIN)/grader grade testcases/sudoku.yaml submissions/sudoku --fixes --isolation $$isolation

# The tests start many commands, and each would compile the grader again where Python saves nothing.
test: $(VENV)/.test
	$(BIN)/python -m compileall -q grader
	$(BIN)/python -m pytest -n auto --dist worksteal $(WHICH)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(ARGS)

clean:
	rm -rf $(VENV) build dist

# Where ensurepip is absent, venv fails after it has made bin/python, so pip is the sign of success.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 10) else "This needs Python 3.10 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e '.[$*]'
	@touch $@
