PYTHON ?= python3.11
BIN := .venv/bin
# Jupyter finds its kernel, and tests their commands, on the path.
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: book test test-slow bench results lock

.venv/installed: requirements.txt pyproject.toml book/pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable . --editable book/
	touch $@

book: .venv/installed
	DPNOTES_RESULTS="$(abspath $(RESULTS))" $(BIN)/jupyter-book build book/ --nitpick --warningiserror --keep-going

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test-slow: book
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/boosting.py
	$(BIN)/python benchmarks/synthesis.py
	$(BIN)/python benchmarks/release.py

# For example: make results OUT=runs/book DATA="cifar100=download" PARTS="synthetic cifar100"
OUT ?= runs/book
results: .venv/installed
	$(BIN)/python -m dpbook --out $(OUT) $(addprefix --data ,$(DATA)) $(PARTS)

lock:
	uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt
