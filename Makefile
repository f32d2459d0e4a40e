PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LAYERS := cli core parsers tui

# A strict editable install links file by file, so it is redone whenever the list of files changes.
FILES := $(shell find $(LAYERS) -name '*.py' | sort | cksum | cut -d' ' -f1)
INSTALLED := $(VENV)/.installed-$(FILES)

.PHONY: setup demo test lint format clean

setup: $(INSTALLED)

demo: setup
	$(BIN)/trainwatch demo

test: setup
	$(BIN)/pytest -q -n 3

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

clean:
	rm -rf $(VENV) build *.egg-info

$(VENV)/.dependencies: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

$(INSTALLED): $(VENV)/.dependencies
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable . \
		--config-settings editable_mode=strict
	rm -f $(VENV)/.installed-*
	touch $@
