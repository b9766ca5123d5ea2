# Each target first installs whatever it is missing. Pass options on with ARGS="...".
BIN := .venv/bin

.PHONY: help demo serve test lint bench screenshots setup setup-test

help:
	@echo "make demo    Run an agent on a bundled example. Needs no account."
	@echo "make serve   Start the service."
	@echo "make test    Run the linters, the type checker and the tests."
	@echo "make bench   Measure Tenet's speed against its targets."

demo serve: setup
	@exec $(BIN)/tenet $@ $(ARGS)

test: lint setup
	$(BIN)/pytest -n 3 $(ARGS)

# The slow checks of tally would ask the base image's registry.
lint: setup-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy app jobs tenet
	$(BIN)/mypy eval
	$(BIN)/lint-imports
	$(BIN)/tally lint --slow-checks=off --context . Dockerfile

bench: setup-test
	$(BIN)/python -m bench.speed $(ARGS)

screenshots: setup-test
	$(BIN)/python -m scripts.screenshots $(ARGS)

setup:
	@bash scripts/setup.sh

setup-test:
	@bash scripts/setup.sh test
