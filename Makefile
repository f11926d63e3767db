PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, PyPI's torch brings CUDA. For the CPU build, point pip at PyTorch's index with PIP_EXTRA_INDEX_URL.
TORCH ?= torch==2.13.0

.PHONY: run train test lint bench clean

# Write the example's config, and print its name, hash and file.
run: $(VENV)/.base
	$(BIN)/i6-serialization write recipes/tagger.py:config -o out

# Train the example with RETURNN, in the folder of its config.
train: $(VENV)/.train
	set -e; row=$$($(BIN)/i6-serialization write recipes/tagger.py:config -o out); \
	cd "$$(dirname "$${row##* }")"; "$(abspath $(BIN))/python" -m returnn returnn.config; ls "$$PWD"/models/*

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks

clean:
	rm -rf $(VENV) out build dist

$(VENV)/.base: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.train: $(VENV)/.base
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@

$(VENV)/.dev: $(VENV)/.train
	$(BIN)/pip install --quiet --editable '.[dev,reference]'
	touch $@
