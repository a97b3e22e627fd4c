PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint docs

demo: .venv/installed
	@ASKWELL_HOME=.venv/demo ASKWELL_DATABASE_URL=sqlite:///.venv/demo/askwell.db sh -c \
		'$(BIN)/askwell import examples/faq.csv </dev/null >&2 && $(BIN)/askwell chat'

# Many tests start the real command, which is a third slower without cached bytecode.
test: .venv/installed
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m askwell.cli.settings_docs env > .env.example
	$(BIN)/python -m askwell.cli.settings_docs reference > docs/settings.md

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,postgres]' </dev/null >&2
	@touch $@

# ONNX Runtime has no build for Python 3.15, so uv fetches the one in .python-version where it is missing.
.venv/pyvenv.cfg: .python-version
	if $(PYTHON) --version >/dev/null 2>&1; then $(PYTHON) -m venv --clear .venv; else \
		python3 -m venv .uv && .uv/bin/pip install --constraint constraints.txt uv && \
		.uv/bin/uv run --no-project python -m venv --clear .venv; fi </dev/null >&2
