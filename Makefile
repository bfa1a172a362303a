PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install

demo: .venv/installed-browse
	$(BIN)/weblearn demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

install: .venv/installed-test .venv/installed-benchmark

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
