PYTHON ?= python3
BIN := .venv/bin

# Benchmarks, by the data that they take. See docs/benchmarks.md.
DENSE ?= $(if $(DATA),$(or $(wildcard $(DATA)/dense),$(DATA)))
MATRICES ?= $(if $(DATA),$(wildcard $(DATA)/matrices))
ON_DENSE := compression models_linear models_lookup reconstruction
ON_MATRICES := spmv_stream spmv_solvers
ON_NOTHING := paper_figure streaming scale spmv_opencl spmv_size simulators cards boards estimates

.PHONY: demo test lint soak bench tools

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

bench: $(addprefix bench-,$(if $(DENSE),$(ON_DENSE)) $(if $(MATRICES),$(ON_MATRICES)) $(ON_NOTHING))

bench-%: .venv/test .venv/bench tools
	$(BIN)/python -m benchmarks.$* --out build/bench/$* \
		$(if $(filter $*,$(ON_DENSE)),'$(DENSE)') $(if $(filter $*,$(ON_MATRICES)),'$(MATRICES)')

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
