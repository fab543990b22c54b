PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
NEWEST := .venv/newest

.PHONY: demo test lint test-oldest test-newest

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

# The tests again, on the oldest version of each dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	grep -oE '"[][a-z0-9,-]+>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(OLDEST)/pins
	$(OLDEST)/bin/pip install -q -c $(OLDEST)/pins ".[dev]"
	$(OLDEST)/bin/pytest -q -n 2

# The tests again, in a new environment with the newest release of every dependency.
test-newest:
	$(PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/bin/pip install -q ".[dev]"
	$(NEWEST)/bin/pytest -q -n 2
