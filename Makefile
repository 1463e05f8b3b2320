# Every target sets up what it needs, in .venv. CONTRIBUTING.md describes them.
BIN := $(CURDIR)/.venv/bin
IN_VENV := PATH="$(BIN):$$PATH"
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
# Python programs that ruff would not find, as their names have no suffix.
PROGRAMS := conformance/run conformance/languages

.NOTPARALLEL:
.PHONY: help bytecode demo test test-full fuzz lint format bench stored-pool surface pins clean

help:
	@echo "make demo | test | test-full | fuzz | lint | format | bench | stored-pool | surface | pins | clean"

$(RUNTIME): pyproject.toml requirements/runtime.txt
	@scripts/make-venv requirements/runtime.txt
	@touch $@

$(DEV): pyproject.toml requirements/dev.txt
	@scripts/make-venv requirements/dev.txt
	@touch $@ $(RUNTIME)

# Where Python may not cache bytecode by itself, every command would compile its modules anew.
bytecode:
	@.venv/bin/python -m compileall -q src

demo: $(RUNTIME) bytecode
	@$(IN_VENV) kuntur pool exec python examples/percolation/sweep.py

test: $(DEV) bytecode
	@$(IN_VENV) pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

test-full: $(DEV)
	scripts/install-components
	KUNTUR_TEST_FULL=1 $(MAKE) test

fuzz: $(DEV) bytecode
	@$(IN_VENV) pytest --numprocesses auto --dist worksteal -m hypothesis --hypothesis-profile fuzz --timeout 0 $(ARGS)

lint: $(DEV)
	.venv/bin/ruff check . $(PROGRAMS)
	.venv/bin/ruff format --check . $(PROGRAMS)
	.venv/bin/mypy
	.venv/bin/lint-imports

format: $(DEV)
	.venv/bin/ruff check --fix-only . $(PROGRAMS)
	.venv/bin/ruff format . $(PROGRAMS)

bench: $(RUNTIME) bytecode
	@$(IN_VENV) python benchmarks/compare.py $(ARGS)

stored-pool: $(DEV)
	@$(IN_VENV) PYTHONPATH=tests python -m support.stored_pool

surface: $(DEV)
	@$(IN_VENV) PYTHONPATH=tests python -m support.surface

# Needs uv. Its lock file names the registry, so only the exports are kept.
pins:
	uv export --quiet --upgrade --no-emit-project --no-header --no-annotate -o requirements/dev.txt
	uv export --quiet --no-dev --no-emit-project --no-header --no-annotate -o requirements/runtime.txt
	rm uv.lock

clean:
	rm -rf .venv dist .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
