# Each target first makes .venv and installs vtorch in it, if that has not been done.
BIN := .venv/bin
PYTHON ?= $(if $(wildcard .venv/.installed),$(BIN)/python,python3)

.PHONY: demo test lint install

demo: install
	$(BIN)/python train.py feature=ema_projection gmm.M=32

# Each worker starts on a run of neighbouring tests, which share their fixtures.
test: install
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The versions are pyproject.toml's. A .venv of another Python is replaced.
install:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11, 4) <= sys.version_info < (3, 14))' || { \
		echo "vtorch needs Python 3.11.4 to 3.13, and $(PYTHON) is: $$($(PYTHON) -V 2>&1)."; \
		echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.13"; exit 1; } >&2
	@[ "$$($(BIN)/python -V 2>&1)" = "$$($(PYTHON) -V)" ] || $(PYTHON) -m venv --clear .venv
	@[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	@$(MAKE) --silent .venv/.installed

.venv/.installed: pyproject.toml
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev,encoder,local,slurm]'
	touch $@
