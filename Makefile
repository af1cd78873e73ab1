PYTHON ?= python3
BIN := .venv/bin
PACKAGING := requirements.txt pyproject.toml setup.py

.PHONY: run test test-quick lint setup space

run: .venv/installed
	$(BIN)/fewshot serve --open

test: setup
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# Needs no download and no browser.
test-quick: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal -m "not (model or browser or slow)" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# Uploads the files that git tracks to a Hugging Face Space: make space SPACE=OWNER/NAME
space: .venv/installed
	$(BIN)/python scripts/upload_space.py "$$SPACE"

# The browser tests use a Chromium on PATH, or else Playwright's own.
setup: .venv/installed-dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
		|| $(BIN)/playwright install chromium \
		|| echo "No Chromium: the browser tests will be skipped. Install it with your package manager."

.venv/installed: $(PACKAGING) | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_ARGS) --editable .
	touch $@

.venv/installed-dev: $(PACKAGING) constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_ARGS) --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Fewshot Lab needs Python 3.11 or newer. Name one: make run PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv
