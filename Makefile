PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Unlike pip, uv does not read PIP_FIND_LINKS.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
	--constraint constraints.txt $(addprefix --find-links ,$(PIP_FIND_LINKS))

.PHONY: install run test test-starters test-servers lint bench

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) --editable '.[dask,dev,google,servers]'
	touch $@

run: install
	@$(BIN)/factloom run

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-starters: install
	$(BIN)/python -m pytest -m starters

$(VENV)/servers/bin/weed:
	micromamba create --yes --quiet --prefix $(abspath $(VENV))/servers --channel conda-forge \
		postgresql seaweedfs "llama.cpp=*=cpu*"

test-servers: install $(VENV)/servers/bin/weed
	PATH="$(abspath $(VENV))/servers/bin:$$PATH" $(BIN)/python -m pytest -m servers

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.speed $(ARGS)
