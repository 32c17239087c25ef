PYTHON ?= python3
BIN := .venv/bin

# Each benchmark's data. One whose data is not there is left out; see docs/benchmarks.md.
DENSE ?= $(if $(DATA),$(or $(wildcard $(DATA)/dense),$(DATA)))
MATRICES ?= $(if $(DATA),$(wildcard $(DATA)/matrices))
compression_on = $(DENSE)
compression_settings_on = $(wildcard $(DENSE)/indian_pines.npz)
models_linear_on = $(DENSE)
models_lookup_on = $(DENSE)
reconstruction_on = $(dir $(wildcard $(DENSE)/mnist.npz))
spmv_stream_on = $(MATRICES)
spmv_solvers_on = $(MATRICES)
selection_on = $(MATRICES)
selection_cost_on = $(MATRICES)
WITH_DATA := compression compression_settings models_linear models_lookup reconstruction \
	spmv_stream spmv_solvers selection selection_cost
WITHOUT_DATA := paper_figure streaming scale commands spmv_opencl spmv_size simulators cards boards \
	estimates

.PHONY: demo test lint soak bench tools

demo: tools
	$(BIN)/quadir demo

test: lint tools
	$(BIN)/python -m tests.vendor_runtimes
	$(BIN)/pytest -n $(shell nproc) --maxprocesses 4 --dist loadfile

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/test tools
	$(BIN)/python -m tests.proofs.soak --out build/soak

bench: $(foreach name,$(WITH_DATA),$(if $($(name)_on),bench-$(name))) $(WITHOUT_DATA:%=bench-%)

bench-%: .venv/test .venv/bench tools
	$(BIN)/python -m benchmarks.$* $($*_on) --out build/bench/$*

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
