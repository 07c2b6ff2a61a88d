# Needs only Python 3.11+ and make. Everything is installed into .venv.

PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
# The SAM CLI pins its own botocore, so it lives apart.
SAM := .venv/sam/bin/sam
SAM_VERSION := 1.170.0
# Each worker runs a stack of its own. Three keep two cores busy.
WORKERS ?= 3

export PATH := $(CURDIR)/$(BIN):$(PATH)
export SAM_CLI_TELEMETRY := 0
# Tests start many Python processes, each of which would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

# uv is much faster, but only pip reads pip's settings, such as a private index.
install = $(BIN)/uv pip install -q -p $(1)/python $(2) || $(1)/python -m pip install -q $(2)
compile = $(BIN)/uv pip compile -q --no-header --no-annotate $(ARGS)

.PHONY: help demo local test test-long test-frameworks quick lint bench soak crashes people schemas docs pins check-pins dev sam typescript frameworks

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile

demo: .venv/.demo ## Ask a question through a local stack, and answer it
	@$(BIN)/askwire demo $(ARGS)

local: .venv/.demo ## Run a local stack with your own bot (ARGS=slack for Slack)
	@$(BIN)/askwire local $(ARGS)

test: dev ## Run the tests (ARGS="-k slack" for some)
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup -m "not long" $(ARGS)

test-long: dev ## Run the long tests, such as a SAM deployment, an upgrade and the IAM audit
	$(BIN)/pytest -n 2 --dist loadgroup -m long $(ARGS)

test-frameworks: dev frameworks ## Run the adapters' contract suite against the real agent frameworks
	$(BIN)/pytest tests/frameworks $(ARGS)

quick: dev ## Run the tests that need no sandbox, without the long searches
	$(BIN)/pytest -n 2 --quick $(ARGS)

lint: dev sam ## Check style, types, imports and the template
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/sam validate --lint --region us-east-1

bench: dev .venv/peer ## Measure speed, memory and cost (ARGS="cold warm" for some)
	$(BIN)/python -m tests.benchmarks $(ARGS)

soak: dev ## Run thousands of asks under faults, and compare every outcome
	$(BIN)/python -m tests.soak $(ARGS)

crashes: dev ## Fail every outside call of every flow, in every way
	EVERY_FAULT=1 $(BIN)/pytest -n 2 tests/reliability -k no_single_failure $(ARGS)

people: dev ## Play 20,000 approvals with simulated people, and look for a false one
	$(BIN)/python -m tests.reliability.people $(ARGS)

schemas: dev ## Write the JSON Schemas from the models
	$(BIN)/python schemas/generate.py

docs: schemas ## Write the reference pages' tables from the code
	$(BIN)/python docs/generate.py

# The layer follows the development pins, so that it ships the versions that were tested.
pins: $(BIN)/uv ## Pin what pyproject.toml asks for (ARGS=--upgrade moves existing pins)
	$(compile) pyproject.toml --all-extras --group dev --group layer --python-version 3.11 \
		--python-platform x86_64-manylinux_2_34 -o $(PINS)requirements-dev.txt
	$(compile) --group layer --python-version 3.13 --python-platform aarch64-manylinux_2_34 \
		-c $(PINS)requirements-dev.txt -o $(PINS)shared/requirements.txt
	$(compile) pyproject.toml --extra mcp tests/frameworks/requirements.in --python-version 3.11 \
		--python-platform x86_64-manylinux_2_34 -o $(PINS)tests/frameworks/requirements.txt

# Compiling keeps every pin that still fits, so a newer release alone is no drift.
check-pins: dev ## Fail if the pins no longer match pyproject.toml
	@mkdir -p .venv/pins/shared .venv/pins/tests/frameworks
	@cp tests/frameworks/requirements.txt .venv/pins/tests/frameworks/
	@cp requirements-dev.txt .venv/pins/ && cp shared/requirements.txt .venv/pins/shared/
	@$(MAKE) -s pins PINS=.venv/pins/ ARGS=
	@diff -u shared/requirements.txt .venv/pins/shared/requirements.txt \
		&& diff -u tests/frameworks/requirements.txt .venv/pins/tests/frameworks/requirements.txt \
		&& diff -u requirements-dev.txt .venv/pins/requirements-dev.txt \
		|| { echo "The pins have drifted from pyproject.toml. Run: make pins"; exit 1; }

dev: .venv/.dev ## Install what the tests need

sam: $(BIN)/sam ## Install the SAM CLI, for the template's checks and the deployment tests

frameworks: .venv/.frameworks ## Install the agent frameworks, for their tests

typescript: .venv/typescript/node_modules ## Install the TypeScript MCP SDK and Slack's types, for their tests (needs Node.js 20+)

$(BIN)/uv:
	@test -n "$(PYTHON)" || { echo "askwire needs Python 3.11 or later: make PYTHON=/path/to/python"; exit 1; }
	@echo "Setting up .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install -q --disable-pip-version-check -c requirements-dev.txt uv

.venv/.demo: pyproject.toml requirements-dev.txt | $(BIN)/uv
	@echo "Installing askwire and its sandbox"
	@$(call install,$(BIN),-c requirements-dev.txt -e '.[sandbox]')
	@touch $@

.venv/.dev: pyproject.toml requirements-dev.txt | $(BIN)/uv
	@echo "Installing askwire and the development tools"
	@$(call install,$(BIN),-r requirements-dev.txt -e .)
	@touch $@ .venv/.demo

# The frameworks want other versions of some packages than the development tools do.
.venv/.frameworks: pyproject.toml tests/frameworks/requirements.txt | $(BIN)/uv
	@echo "Installing the agent frameworks"
	@$(BIN)/python -m venv .venv/frameworks
	@$(call install,.venv/frameworks/bin,-r tests/frameworks/requirements.txt -e .)
	@touch $@

# What the benchmarks compare askwire with. It has pins of its own, so it lives apart too.
.venv/peer: | $(BIN)/uv
	@echo "Installing the benchmarks' peer"
	@$(BIN)/python -m venv $@
	@$(call install,$@/bin,praisonai-bot==0.1.16) || { rm -rf $@; exit 1; }

.venv/typescript/node_modules: tests/agents/typescript/package-lock.json | $(BIN)/uv
	@echo "Installing the TypeScript MCP SDK and Slack's types"
	@mkdir -p $(@D) && cp tests/agents/typescript/package*.json $(@D)
	@cd $(@D) && npm ci --silent --no-audit --no-fund --ignore-scripts

$(BIN)/sam: | $(BIN)/uv
	@echo "Installing the SAM CLI"
	@$(BIN)/python -m venv .venv/sam
	@$(call install,.venv/sam/bin,aws-sam-cli==$(SAM_VERSION))
	@ln -sf $(CURDIR)/$(SAM) $@
