PYTHON ?= python3
EXTRAS ?= postgres
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# python-ldap is built from source, so its tests run only where OpenLDAP's headers are.
LDAP := $(if $(wildcard /usr/include/lber.h),.venv/.installed-ldap)

.PHONY: demo test bench offline

demo: .venv/.installed
	$(BIN)/sourcegate demo

# The source is compiled first, since the tests start hundreds of commands, which may not write bytecode themselves.
test: .venv/.installed-dev $(LDAP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --package sourcegate_client
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist worksteal -rfEs

# DATA is a folder of public data sets; see docs/performance.md.
bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.peers $(DATA)
	$(BIN)/python -m benchmarks.scale $(DATA)

# Everything that a machine with no network needs, for the same platform and Python.
offline: .venv/.installed
	rm -rf dist/offline/wheels
	$(BIN)/pip wheel --quiet --constraint constraints.txt --wheel-dir dist/offline/wheels '.[$(EXTRAS)]'
	SOURCEGATE_CACHE=dist/offline/cache $(BIN)/sourcegate prepare --thorough
	cp deploy/install-offline.sh dist/offline/install.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(PIP) --editable .
	@touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	@touch $@ .venv/.installed
