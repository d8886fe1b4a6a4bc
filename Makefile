PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEVELOPING := .venv/installed-dev

.PHONY: run demo test lint bench calibrate chaos fuzz screenshot dashboards reference image-check

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(DEVELOPING): $(INSTALLED)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

run: $(INSTALLED)
	$(BIN)/monitor serve

demo: $(INSTALLED)
	$(BIN)/monitor demo

test: $(DEVELOPING)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(DEVELOPING)
	$(BIN)/python -m tests.bench

calibrate chaos screenshot: $(DEVELOPING)
	$(BIN)/python -m tests.bench.$@

fuzz: $(DEVELOPING)
	FUZZ_SECONDS=600 $(BIN)/pytest --numprocesses 2 -rP tests/test_fuzz.py

dashboards: $(DEVELOPING)
	$(BIN)/python -m grafana.source

reference: $(DEVELOPING)
	$(BIN)/python -m tests.docs.reference

image-check: $(DEVELOPING)
	$(BIN)/python -m tests.deploy.image
