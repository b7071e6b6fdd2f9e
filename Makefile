PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SONOMAP_TEST_DATA ?= ../shared/data
LAYERS := app imaging migrations models worker

.PHONY: run test lint models

run: $(INSTALLED)
	$(BIN)/sonomap serve --demo

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(INSTALLED) build/layout
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=build/layout $(BIN)/lint-imports

models: $(INSTALLED)
	$(BIN)/sonomap train tendon $(SONOMAP_TEST_DATA)/tendon --name default \
		--trained-on "six undiagnosed quadriceps tendons" \
		--out imaging/bundled/tendon.sonomap --report build/tendon-report

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# mypy and import-linter cannot follow the package-dir mapping, so they get it as links.
build/layout:
	mkdir -p $@/sonomap
	touch $@/sonomap/__init__.py
	for layer in $(LAYERS); do ln -s ../../../$$layer $@/sonomap/$$layer; done
