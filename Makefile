# Each target first makes .venv and installs vtorch in it, if that has not been done.
BIN := .venv/bin
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell $(BIN)/python -V 2>&1 | grep -qF 'Python $(VERSION).' && echo $(BIN)/python \
	|| command -v python$(VERSION) || echo python3)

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

# A .venv of another Python is replaced.
install:
	@$(PYTHON) -V 2>&1 | grep -qF 'Python $(VERSION).' || { \
		echo "vtorch needs Python $(VERSION), and $(PYTHON) is: $$($(PYTHON) -V 2>&1)."; \
		echo "Install it, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python$(VERSION)"; exit 1; } >&2
	@[ "$$($(BIN)/python -V 2>&1)" = "$$($(PYTHON) -V)" ] || $(PYTHON) -m venv --clear .venv
	@[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	@$(MAKE) --silent .venv/.installed

.venv/.installed: pyproject.toml
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev,encoder,live,local,slurm]'
	touch $@
