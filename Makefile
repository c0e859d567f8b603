PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark test-gpu benchmark-gpu

demo: .venv/has-package
	$(BIN)/fleetmeans demo

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

test-gpu: .venv/has-test
	$(BIN)/python -c "import torch; assert torch.cuda.is_available(), 'PyTorch finds no GPU.'"
	$(BIN)/pytest tests/gpu

benchmark-gpu: .venv/has-benchmark-gpu
	$(BIN)/python -m benchmarks.gpu $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
