PYTHON ?= python3
SLOW ?= slow
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo demo-django test test-slow lint pins

demo: $(READY)  ## Generate a suite for an example with the embedded model
	rm -rf demo && mkdir demo && cp examples/batches/task.md demo/
	cd demo && ../$(BIN)/testgen generate task.md

demo-django: $(READY)  ## Take a bug report against a Django release from draft to verdict, with no model
	rm -rf demo && PATH="$(CURDIR)/$(BIN):$$PATH" examples/django_bug/run.sh demo

test: $(READY)  ## The quick tests, which need no download and no outside program
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: $(READY)  ## Long scenarios, and the tests that download a model or drive real agents, containers and browsers
	$(BIN)/pytest -q -n auto --dist worksteal -m '$(SLOW)'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins:  ## Pin the newest versions that pyproject.toml allows. Needs uv.
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --upgrade --quiet -o constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("TestGen needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
