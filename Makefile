PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# The client and the agent frameworks have an environment of their own, as the product would pick
# up some of their dependencies.
AGENTS := $(VENV)/agents
AGENTS_INSTALL := $(BIN)/python -m pip --python $(AGENTS) install --quiet --disable-pip-version-check

.PHONY: demo test interop soak bench lint messages install constraints

# For example: make demo ARGS="--port 8001"
demo: $(VENV)/.installed
	$(BIN)/countersign up --demo $(ARGS)

# For example: make test ARGS="tests/audit -x"
test: install
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

# MCP's conformance suite and TypeScript clients. Needs Node.js 22.
interop: $(VENV)/.installed-dev
	npm ci --prefix tests/connecting/typescript
	$(BIN)/pytest tests/connecting/test_typescript.py $(ARGS)

# For example: make soak ARGS="--broker redis --seed 7"
soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.faults.soak $(ARGS)

# With no ARGS, those of calls, runs and the console. For one: make bench ARGS="audit --events 200000"
bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# mypy and the migrations check load the settings, which must not touch a real instance.
lint: export COUNTERSIGN_DATA_DIR := $(abspath $(VENV))/lint-data
lint: export DATABASE_URL :=
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd clients/python && $(abspath $(BIN))/mypy --python-executable $(abspath $(AGENTS))/bin/python
	$(BIN)/lint-imports
	$(BIN)/deptry . --no-ansi
	$(BIN)/countersign makemigrations --check --dry-run
	$(BIN)/python -m config.translations --check

# Collects and compiles the Chinese catalogue, then lists what is untranslated.
messages: $(VENV)/.installed-dev
	$(BIN)/python -m config.translations

install: $(VENV)/.installed-dev $(AGENTS)/.installed

# Pins whatever is newest within pyproject.toml's ranges.
constraints:
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install --quiet --editable '.[dev,feishu,postgres,slack]'
	build/constraints/bin/pip freeze --exclude-editable > constraints.txt
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install --quiet --editable 'clients/python[examples]'
	build/constraints/bin/pip freeze --exclude-editable > clients/python/constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Countersign needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) --editable .
	$(BIN)/python -m config.operations.postgres_binaries >/dev/null 2>&1 || $(PIP_INSTALL) --editable '.[postgres]'
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP_INSTALL) --editable '.[dev,feishu,slack]'
	@touch $@

$(AGENTS)/.installed: clients/python/pyproject.toml clients/python/constraints.txt | $(BIN)/pip
	$(BIN)/python -m venv --without-pip $(AGENTS)
	$(AGENTS_INSTALL) -c clients/python/constraints.txt --editable 'clients/python[examples]'
	@touch $@
