PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LAYERS := cli core parsers tui

# A strict editable install links file by file, so it is redone whenever the list of files changes.
FILES := $(shell find $(LAYERS) -name '*.py' | sort | cksum | cut -d' ' -f1)
INSTALLED := $(VENV)/.installed-$(FILES)

.PHONY: setup demo test lint format test-slurm test-trainers bench soak fuzz mutants screenshots clean

setup: $(INSTALLED)

demo: setup
	$(BIN)/trainwatch demo

test: setup
	$(BIN)/pytest -q -n 4 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

# Needs slurmctld, slurmd, munge and the right to start them; slurmdbd and mariadb-server for sacct.
test-slurm: setup
	$(BIN)/pytest -q -m slurm

test-trainers: setup .venv-trainers/.installed
	$(BIN)/pytest -q -m trainers

bench: setup .venv-toolong/.installed
	$(BIN)/python benchmarks/ingest.py
	$(BIN)/python benchmarks/shapes.py
	$(BIN)/python benchmarks/folders.py
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/live.py

soak: setup
	$(BIN)/python benchmarks/soak.py

fuzz: setup
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python benchmarks/fuzz.py -max_total_time=600

mutants: setup
	$(BIN)/python -m pip install --quiet mutmut
	$(BIN)/python benchmarks/mutation.py

# Needs the DejaVu Sans Mono font.
screenshots: setup
	$(BIN)/python screenshots/take.py

clean:
	rm -rf $(VENV) .venv-toolong .venv-trainers .mutation build *.egg-info

$(VENV)/.dependencies: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

$(INSTALLED): $(VENV)/.dependencies
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable . \
		--config-settings editable_mode=strict
	$(BIN)/python -m compileall -q build/__editable__*
	rm -f $(VENV)/.installed-*
	touch $@

# toolong needs an old Textual, and the trainers are large, so each has its own environment.
.venv-toolong/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet toolong
	touch $@

.venv-trainers/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet torch 'mlx[cpu]' mlx-lm transformers accelerate \
		lightning keras pymarian hydra-core tensorboard wandb mlflow trackio stable-baselines3
	touch $@
