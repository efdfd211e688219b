# Each target sets up what it needs in a virtual environment. Only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST = $(BIN)/python -m pytest --dist worksteal

.PHONY: demo serve test test-outside lint bench docs constraints

demo: $(VENV)/has-local
	$(BIN)/council run quick docs/examples/cron-or-queue.md --model local

serve: $(VENV)/has-serve
	$(BIN)/council serve --model local

# Many tests start the command, which would compile the package each time where Python writes no bytecode.
# Some wait for a time-out, so three workers are faster than two even on two cores.
test: $(VENV)/has-dev
	$(BIN)/python -m compileall -q council_flow
	$(PYTEST) --numprocesses 3 -m "not outside"

# These need a browser, agent CLIs, real servers or a downloaded model. .ci/run installs them.
test-outside: $(VENV)/has-dev
	$(PYTEST) --numprocesses 2 -m outside

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-peers
	$(BIN)/python -m benchmarks

docs: $(VENV)/has-dev
	$(BIN)/python docs/generate.py

constraints: $(VENV)/has-pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--group dev --group peers --no-header --no-annotate --output-file constraints.txt

# Dependency groups need pip 25.1.
$(VENV)/has-pip:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	@touch $@

$(VENV)/has-local: pyproject.toml constraints.txt | $(VENV)/has-pip
	$(INSTALL) --editable ".[local]"
	@touch $@

$(VENV)/has-serve: pyproject.toml constraints.txt | $(VENV)/has-pip
	$(INSTALL) --editable ".[local,serve]"
	@touch $@

$(VENV)/has-dev: pyproject.toml constraints.txt | $(VENV)/has-pip
	$(INSTALL) --editable ".[azure,bedrock,local,mcp,serve,temporal,vertex]" --group dev
	@touch $@

$(VENV)/has-peers: pyproject.toml constraints.txt | $(VENV)/has-pip
	$(INSTALL) --editable ".[serve]" --group peers
	@touch $@
