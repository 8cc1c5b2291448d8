PYTHON ?= python3
WORKSPACE ?= $(HOME)/clawmini
BIN := .venv/bin

.PHONY: run test lint bench chaos

run: .venv/installed
	$(BIN)/clawmini --workspace "$(WORKSPACE)" serve --init

test: .venv/installed-dev
	$(BIN)/pytest -q -rs -n 4 -m "not (real_cli or real_matrix or real_speech or install)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	.ci/install-agent-clis
	$(BIN)/python -m benchmarks

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "clawmini needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[test,lint]'
	touch $@ .venv/installed
