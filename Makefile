PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow bench lint

install: .venv/.installed

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m skinlab.train experiment=demo $(ARGS)

reproduce-%: install
	$(BIN)/skinlab reproduce $* $(ARGS)

test: install
	$(BIN)/python -m pytest -n 2 -m "not slow" $(ARGS)

test-slow: install
	$(BIN)/python -m pytest -n 2 -m slow $(ARGS)

bench: install
	$(BIN)/python -m experiments.benchmarks $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
