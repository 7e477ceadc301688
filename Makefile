PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test test-slow benchmark

demo: .venv/.run
	$(BIN)/rulfront run demo -o demo-study

serve: .venv/.serve
	$(BIN)/rulfront serve demo-plant --demo

# The tests start hundreds of processes, which would each compile the source where Python is told to keep no bytecode.
test: .venv/.dev .venv/lowest
	$(BIN)/python -m compileall -q src
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m slow

benchmark: .venv/.dev
	$(BIN)/python benchmarks/faster.py $(RULFRONT_DATA)/.. benchmark-study/faster
	$(BIN)/python benchmarks/historian.py
	$(BIN)/python benchmarks/measured.py $(RULFRONT_DATA)/.. benchmark-study/measured
	$(BIN)/python benchmarks/cmapss.py benchmark-study
	$(BIN)/python benchmarks/ncmapss.py $(RULFRONT_DATA)/.. benchmark-study/ncmapss
	$(BIN)/python benchmarks/book.py $(RULFRONT_DATA)/.. benchmark-study/book
	$(BIN)/python benchmarks/replay.py $(RULFRONT_DATA)/.. benchmark-study/replay
	$(BIN)/python benchmarks/field.py
	$(BIN)/python benchmarks/alerts.py $(RULFRONT_DATA)/..
	$(BIN)/python benchmarks/limits.py $(RULFRONT_DATA)/..
	$(BIN)/python benchmarks/evidence.py
	$(BIN)/python benchmarks/year.py

# The lowest versions that the server's extra allows, for one test to run on.
.venv/lowest: pyproject.toml | .venv/.dev
	rm -rf $@
	$(BIN)/python -m pip install --quiet --no-deps --target $@ \
		$$(sed -n '/^server = /,/^]/s/.*"\([a-z-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[server]"
	touch $@ .venv/.run

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ .venv/.run .venv/.serve
