PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The stubs shadow the standard library, so they live apart and only the board's check sees them.
BOARD_STUBS := $(VENV)/board-stubs

.PHONY: demo test check product tools lint soak bench

demo: product
	$(BIN)/mrdamper demo

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder

# For use while working: all but the tests that need an emulator, a browser or the wheel.
check: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile -m "not (soak or slow)"

product: $(VENV)/.product
tools: $(VENV)/.tools

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy host hil shared benchmarks examples docs
	$(BIN)/mypy --config-file firmware/mypy.ini
	$(BIN)/lint-imports

soak: tools
	$(BIN)/pytest --numprocesses auto -m soak --timeout 0

# `make bench ONLY="fit pico"` runs a few.
bench: tools
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	$(INSTALL) --upgrade --target $(BOARD_STUBS) micropython-rp2-stubs
	touch $@ $(VENV)/.product
