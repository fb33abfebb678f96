PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# The tests of `make quick`. Each file takes a few seconds at most.
QUICK := gpucost tests/test_structure.py tests/formulas tests/scenario/test_load.py \
	$(filter-out %/test_activity.py %/test_bills.py %/test_detect.py,$(wildcard tests/readers/test_*.py)) \
	tests/training/test_job_bills.py tests/training/test_job_odds.py tests/capacity/test_ledger.py \
	tests/chapters/test_utilization.py tests/chapters/test_job_cost.py tests/report/test_parts.py

.PHONY: book quick test types notebooks lab bench setup

book: $(READY)
	$(BIN)/gpucost build $(ARGS)

quick: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -q -n 2 $(QUICK)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m compileall -q gpucost  # once, and not again in every kernel and command that a test starts
	$(MAKE) -j 2 types notebooks
	$(BIN)/pytest -q -n 2 --dist loadgroup

types: $(READY)
	$(BIN)/mypy

# nbval runs one notebook at a time: kernels that start together can take each other's ports, and it would not try again.
notebooks: $(READY)
	$(BIN)/pytest -q --nbval-lax --nbval-current-env notebooks

lab: $(READY)
	$(BIN)/jupyter lab notebooks

bench: $(READY)
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("gpucost needs Python 3.11 to 3.14" if not (3, 11) <= sys.version_info < (3, 15) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.txt
	$(BIN)/python -m pip install -q --no-deps -e .
	touch $@
