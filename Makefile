PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/product
	$(BIN)/unswayed demo

test: .venv/tools
	$(BIN)/pytest -q -n 2

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
