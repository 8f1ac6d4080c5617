# Every target sets up what it needs: Python packages in .venv, and outside tools in .cache.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
GXX := $(CURDIR)/.cache/gxx/bin/g++
export PATH := $(BIN):$(PATH)
export OPENBLAS_NUM_THREADS := 1
export OMP_NUM_THREADS := 1
unexport PYTHONDONTWRITEBYTECODE

# Triton has wheels for Linux alone. Elsewhere its demo and tests are left out.
ifeq ($(shell uname -s),Linux)
TRITON := $(VENV)/.triton
endif

.PHONY: demo test lit lint docs models fuzz tools clean

demo: $(VENV)/.base $(TRITON)
	@sh scripts/demo.sh

test: $(VENV)/.dev $(TRITON) tools
	$(WITH_CXX) $(BIN)/pytest -q -n auto --dist worksteal $(PYTEST_FLAGS)

# The lit suite alone. For a part of it: make lit LIT=lit_tests/cse
lit: $(VENV)/.dev $(TRITON)
	$(BIN)/lit -sv $(or $(LIT),lit_tests)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates the op and pass references from the definitions.
docs: $(VENV)/.base
	$(BIN)/python scripts/reference.py

# Compares the two simulators on every model kernel in $TILEC_CORPUS.
models: $(VENV)/.dev tools
	cd tests && $(WITH_CXX) $(BIN)/python -m support.models

fuzz: $(VENV)/.dev
	$(BIN)/python tests/support/fuzzing.py --minutes $(or $(MINUTES),30)

tools:
	@sh scripts/install-tools.sh

WITH_CXX = TILEC_CXX="$${TILEC_CXX:-$$(ls '$(GXX)' 2>/dev/null)}"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install -q --disable-pip-version-check -e '.[test,lint]'
	@touch $@

$(VENV)/.triton: | $(VENV)/.base
	$(BIN)/pip install -q --disable-pip-version-check torch==2.13.0 'triton>=3.7'
	@touch $@

clean:
	rm -rf .venv .cache build dist *.egg-info
