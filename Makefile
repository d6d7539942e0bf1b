# Needs only Python 3.11 or newer, git and make. See docs/development.md.

CANDIDATES := python3 python3.14 python3.13 python3.12 python3.11
RECENT := -c 'import sys; assert sys.version_info >= (3, 11); print(sys.executable)'
# Ask each one, since a name can be a shim that leads nowhere.
INTERPRETER = $(shell for name in $(or $(PYTHON),$(CANDIDATES)); do "$$name" $(RECENT) 2>/dev/null && break; done)
NO_PYTHON := craftd needs Python 3.11 or newer, and none was found. Install one, or name it: make PYTHON=/path/to/python3
NO_VENV := This Python cannot make a virtualenv. On Debian or Ubuntu: sudo apt install python3-venv

unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
UV := .tools/bin/uv
UV_VERSION = $(shell sed -n '/^name = "uv"$$/{n;s/version = "\(.*\)"/\1/p;}' uv.lock)
SYNC := UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --quiet --frozen --inexact --python .tools/bin/python
# Tests spend about half their time waiting for other processes.
WORKERS = $(shell expr 2 \* $$(getconf _NPROCESSORS_ONLN))
PROGRAMS := tests/programs/node_modules/.installed

.PHONY: help demo test lint bench chaos install programs

help:
	@echo "make demo    see craftd at work on the sample project"
	@echo "make test    run the tests; ARGS='tests/watch -x' goes to pytest"
	@echo "make lint    check style, types and the direction of imports"
	@echo "make bench   measure craftd beside its peers; ARGS='idle late' picks rows"
	@echo "make chaos   kill the daemon and its agents 1,000 times, and check that nothing is lost"

demo: .venv/.installed
	@$(BIN)/craftd demo $(ARGS)
	@echo "This checkout's craftd is $(BIN)/craftd. To put it on your PATH: . $(BIN)/activate"

# A sandbox cannot write bytecode, and would compile the same files for every command.
test: install $(if $(shell command -v npm),programs)
	@$(BIN)/python -m compileall -q craftd tray
	$(BIN)/pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m tests.bench $(ARGS)

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

install: .venv/.installed-dev

programs: $(PROGRAMS)

$(UV):
	@test -n "$(INTERPRETER)" || { echo "$(NO_PYTHON)" >&2; exit 1; }
	@echo "Installing uv into .tools"
	@"$(INTERPRETER)" -m venv .tools || { echo "$(NO_VENV)" >&2; exit 1; }
	@.tools/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

.venv/.installed: pyproject.toml uv.lock | $(UV)
	@echo "Installing craftd into .venv"
	@$(SYNC) --no-dev
	@touch $@

.venv/.installed-dev: pyproject.toml uv.lock | $(UV)
	@echo "Installing craftd and its development tools into .venv"
	@$(SYNC) --compile-bytecode
	@touch .venv/.installed $@

$(PROGRAMS): tests/programs/package.json tests/programs/package-lock.json
	cd tests/programs && npm ci --no-audit --no-fund
	@touch $@
