PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PEERS := .venv-peers
LOWEST := .venv-lowest
SHARED := -n 2 --dist loadfile --no-loadscope-reorder
QUICK := $(SHARED) -m "not server and not slow and not soak"

.PHONY: demo test test-fast test-lowest soak bench lint install openapi codes requirements

demo: $(VENV)/.runtime
	$(BIN)/recaudit demo --data-dir demo-data

test: install
	$(BIN)/pytest $(SHARED) -m "not soak" $(PYTEST_ARGS)

test-fast: install
	$(BIN)/pytest $(QUICK) $(PYTEST_ARGS)

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest $(QUICK) $(PYTEST_ARGS)

soak: install
	RECAUDIT_SOAK=1 RECAUDIT_SOAK_AUDITS=1000 RECAUDIT_SOAK_EXAMPLES=25 RECAUDIT_LIVES=40 \
		$(BIN)/pytest -s tests/system/test_faults.py tests/service/test_contract.py tests/service/monitoring/test_random_lives.py \
		$$(grep -rl --include="test_*.py" tests.support.soak tests)
	$(BIN)/pytest -m soak

bench: install $(PEERS)/.installed
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.development

openapi: $(VENV)/.runtime
	$(BIN)/python -m recaudit_service.openapi > openapi.yaml

codes: $(VENV)/.runtime
	$(BIN)/python -m recaudit.core.codes > docs/codes.md

COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
OLDEST = $(subst --universal,,$(COMPILE)) --extra text --extra delta
requirements: $(BIN)/uv
	$(COMPILE) --all-extras --group dev -o requirements-dev.txt
	$(COMPILE) --extra s3 --extra text --extra delta --constraint requirements-dev.txt -o requirements.txt
	$(COMPILE) --extra s3 --extra text --extra delta --group image --constraint requirements-dev.txt -o requirements-image.txt
	$(OLDEST) --resolution lowest-direct | $(OLDEST) --group test --constraint - -o requirements-lowest.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv==0.13.15

INSTALL = $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
# The editable source and the kernels are compiled now, so that the first audit is as quick as the next.
WARM = $(BIN)/python -m compileall -q client library service workers && $(BIN)/python -m recaudit.pipeline.warming
$(VENV)/.runtime: requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --requirement requirements.txt
	$(WARM)
	touch $@

$(VENV)/.development: requirements-dev.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --requirement requirements-dev.txt
	$(WARM)
	touch $@ $(VENV)/.runtime

# The oldest releases that pyproject.toml allows. They have wheels for Python 3.11.
$(LOWEST)/.installed: requirements-lowest.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --editable . --requirement $<
	touch $@

# RecTools pins older pandas and NumPy, so the peers get an environment of their own.
$(PEERS)/.installed: benchmarks/peers/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(PEERS)
	$(BIN)/uv pip install --quiet --python $(PEERS)/bin/python --requirement $<
	touch $@
