PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test fuzz check bench lock

demo: .venv/runtime
	$(BIN)/prunery demo

serve: .venv/runtime
	$(BIN)/prunery serve

test: .venv/dev
	$(BIN)/pytest -n 2

fuzz: .venv/dev
	FUZZ_ROUNDS=5000 $(BIN)/pytest -n 2 tests/tables/test_fuzz.py

check: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs R with rpart, wrk, Postgres and Redis. TABLES adds files of your own, each as FILE:TARGET.
bench: .venv/bench
	$(BIN)/python -m benchmarks.tuning $(TABLES)
	$(BIN)/python -m benchmarks.floor $(TABLES)
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.recognition
	$(BIN)/python -m benchmarks.ledger
	$(BIN)/python -m benchmarks.upload
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.library
	$(BIN)/python -m benchmarks.editing
	$(BIN)/python -m benchmarks.monitoring $(TABLES)
	$(BIN)/python -m benchmarks.quality $(TABLES)
	$(BIN)/python -m benchmarks.accuracy $(TABLES)
	$(BIN)/python -m benchmarks.accuracy --small $(TABLES)
	$(BIN)/python -m benchmarks.honesty $(TABLES)
	for part in monotone cutoff exposure cost; do $(BIN)/python -m benchmarks.signoff $$part || exit; done

# Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

# pip would write bytecode on one core, and for the packages' own tests too.
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint requirements.lock --editable
BYTECODE := $(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv/lib app workers migrations

.venv/runtime: pyproject.toml requirements.lock
	@echo "Installing into .venv. This happens once, and takes about half a minute."
	@$(PYTHON) -m venv .venv
	@$(INSTALL) .
	-@$(BYTECODE)
	@touch $@

.venv/dev: .venv/runtime
	$(INSTALL) '.[dev]'
	-@$(BYTECODE)
	touch $@

.venv/bench: .venv/dev
	$(INSTALL) '.[dev,bench]'
	touch $@
