PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-dev
	$(BIN)/howfar neighbors examples/penguins.csv -k 3 -o similar.csv
	@head -n 7 similar.csv

test: .venv/has-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	$(BIN)/python -m compileall -q src
	touch $@
