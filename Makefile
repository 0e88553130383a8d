PYTHON ?= $(shell command -v python$(file <.python-version) || echo python3)
BIN := .venv/bin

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
	$(PYTHON) -m venv .venv

# The demo does not wait for the tools of development.
.venv/usable: pyproject.toml | $(BIN)/pip
	@echo "Installing Stepwell into .venv ..."
	@$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing Stepwell and the tools of development into .venv ..."
	@$(BIN)/pip install --quiet --editable '.[dev]'
	@touch .venv/usable $@
