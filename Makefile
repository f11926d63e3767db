PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, PyPI's torch brings CUDA. For the CPU build, point pip at PyTorch's index with PIP_EXTRA_INDEX_URL.
TORCH ?= torch==2.13.0

# Sisyphus and i6_core need packages of their own, but their tests run only if I6_REFERENCE is set.
REFERENCE := $(if $(I6_REFERENCE),$(VENV)/.reference)

.PHONY: run train test lint docs bench clean

# Write the example's config, and print its name, hash and file.
run: $(VENV)/.base
	$(BIN)/i6-serialization write recipes/tagger.py:config -o out

# Train the example with RETURNN, in the folder of its config.
train: $(VENV)/.train
	set -e; row=$$($(BIN)/i6-serialization write recipes/tagger.py:config -o out); \
	cd "$$(dirname "$${row##* }")"; "$(abspath $(BIN))/python" -m returnn returnn.config; ls "$$PWD"/models/*

test: $(VENV)/.test-all $(REFERENCE)
	$(BIN)/pytest -n 2

# mypy reads the types of the optional packages.
lint: $(VENV)/.test-all $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Build the manual in site/.
docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.bench $(REFERENCE)
	$(BIN)/python -m benchmarks

clean:
	rm -rf $(VENV) out site build dist

$(VENV)/.base: setup.cfg
	@echo "Making $(VENV), and installing i6_serialization into it."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.torch: $(VENV)/.base
	@echo "Installing $(TORCH). It is large, so this can take some minutes."
	@$(BIN)/pip install --quiet $(TORCH)
	@touch $@

# Each of these installs the extra of its name in setup.cfg.
EXTRAS := $(addprefix $(VENV)/.,train test-all reference lint docs bench dev)
$(VENV)/.train $(VENV)/.test-all $(VENV)/.dev: $(VENV)/.torch
$(EXTRAS): $(VENV)/.%: $(VENV)/.base
	@echo "Installing $(WHAT_$*)."
	@$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

WHAT_train := RETURNN
WHAT_test-all := pytest, RETURNN and the libraries that the tests try, such as pandas, pydantic and transformers
WHAT_reference := what Sisyphus and i6_core import, since I6_REFERENCE is set
WHAT_lint := ruff, mypy and import-linter
WHAT_docs := MkDocs
WHAT_bench := joblib and NumPy, for the benchmarks
WHAT_dev := all tools for the tests, lint, docs and benchmarks
