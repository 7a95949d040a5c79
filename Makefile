PYTHON ?= python3
VENV ?= .venv
RUN = PATH="$(abspath $(VENV))/bin:$$PATH"

# Tests of all layers but the verifier that take under a minute together.
QUICK = tests/analysis tests/api tests/report tests/source tests/rules/diagnose \
	tests/cli/test_usage.py tests/engine/test_blockers.py tests/review/test_comments.py \
	tests/families/test_refusals.py tests/rules/test_refusals.py

.PHONY: demo quick test lint

demo: $(VENV)/.installed
	$(RUN) tf2migrate migrate samples/regression --out build/demo

quick: $(VENV)/.installed-dev
	$(RUN) ruff check
	$(RUN) pytest --quiet $(QUICK)

test: lint
	$(RUN) pytest -n 2 --dist worksteal -m "not release"

lint: $(VENV)/.installed-dev
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.installed
