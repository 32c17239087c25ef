PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint soak tools

demo: tools
	$(BIN)/quadir demo

test: lint tools
	$(BIN)/python -m tests.vendor_runtimes
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/test tools
	$(BIN)/python -m tests.proofs.soak --out build/soak

tools: .venv/base
	$(BIN)/quadir setup

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test .venv/bench: .venv/%: .venv/base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
