PYTHON ?= $(shell command -v python3.14 || command -v python3.15 || echo python3)
BIN := .venv/bin
# On another version, pip would search for a long time before it says so.
IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 14), (3, 15)))'
CHECK_VENV := $(BIN)/python $(IS_SUPPORTED) || { echo ".venv has no Python 3.14 or 3.15; remove it"; exit 1; }

.PHONY: demo test lint bench install

demo: .venv/usable
	@$(BIN)/stepwell demo

test: install
	$(BIN)/pytest -q -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	! command -v npm >/dev/null || npm install --silent --prefix .venv node-red@5
	$(BIN)/python tests/benchmarks/compare.py $(PARTS)

install: .venv/installed

$(BIN)/pip:
	@$(PYTHON) $(IS_SUPPORTED) || { echo "Stepwell needs Python 3.14 or 3.15; name it as in: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

# The demo does not wait for the tools of development.
.venv/usable: pyproject.toml | $(BIN)/pip
	@$(CHECK_VENV)
	@echo "Installing Stepwell into .venv ..."
	@$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

.venv/installed: pyproject.toml | $(BIN)/pip
	@$(CHECK_VENV)
	@echo "Installing Stepwell and the tools of development into .venv ..."
	@$(BIN)/pip install --quiet --editable '.[dev]'
	@touch .venv/usable $@
