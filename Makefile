PYTHON ?= python3
WORKSPACE ?= $(HOME)/clawmini
BIN := .venv/bin
WEB_BIN := .cache/web-tools/node_modules/.bin
NEEDS_DOWNLOADS := real_cli or real_matrix or real_speech or install or other_browsers

.PHONY: run test test-slow lint bench chaos chaos-shell

run: .venv/installed
	$(BIN)/clawmini --workspace "$(WORKSPACE)" serve --init

test: .venv/installed-dev
	$(BIN)/pytest -q -rs -n 4 -m "not slow and not ($(NEEDS_DOWNLOADS))"

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -rs -n 4 -m "slow and not ($(NEEDS_DOWNLOADS))"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.ci/install-web-tools
	$(WEB_BIN)/biome ci --error-on-warnings
	$(WEB_BIN)/tsc
	$(WEB_BIN)/tsc -p tsconfig.worker.json

bench: .venv/installed-dev
	.ci/install-agent-clis
	$(BIN)/python -m benchmarks

chaos: .venv/installed-dev
	.ci/install-agent-clis
	$(BIN)/python -m tests.chaos warm

chaos-shell: .venv/installed-dev
	$(BIN)/python -m tests.chaos shell

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "clawmini needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[test,lint]'
	touch $@ .venv/installed
