PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-quick lint setup

run: .venv/installed
	$(BIN)/fewshot serve --open

test: setup
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# Needs no download and no browser.
test-quick: .venv/installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal -m "not (model or browser or slow)" $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The browser tests use a Chromium on PATH, or else Playwright's own.
setup: .venv/installed
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
		|| $(BIN)/playwright install chromium \
		|| echo "No Chromium: the browser tests will be skipped. Install it with your package manager."

.venv/installed: requirements.txt pyproject.toml setup.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Fewshot Lab needs Python 3.11 or newer. Name one: make run PYTHON=python3.12"; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
