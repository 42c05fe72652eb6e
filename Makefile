BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
SYSTEM_POSTGRES := $(shell command -v initdb || ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null)

.PHONY: run test test-unit lint bench torture lock

run: .venv/runtime
	$(BIN)/questledger demo

test: .venv/development
	.ci/programs
	$(BIN)/pytest -n 3 --dist worksteal

test-unit: .venv/development
	$(BIN)/pytest tests/unit

lint: .venv/development .dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/development
	$(BIN)/python -m tests.benchmarks $(ARGS)

torture: .venv/development
	$(BIN)/python -m tests.torture $(ARGS)

lock: $(BIN)/uv
	$(BIN)/uv export --quiet --no-emit-project --no-header --extra clickhouse --extra graphql -o requirements.lock
	rm uv.lock

$(BIN)/uv:
	python3 -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/runtime: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --constraints requirements.lock --editable '.$(if $(SYSTEM_POSTGRES),,[postgres])'
	touch $@

.venv/development: .venv/runtime
	$(INSTALL) --requirements requirements.lock
	touch $@

# mypy cannot follow the package-dir mapping, so it reads the source through links.
.dev:
	mkdir -p .dev/questledger
	touch .dev/questledger/__init__.py
	for folder in domain adapters entrypoints migrations; do ln -s ../../$$folder .dev/questledger/; done
