# bpy, the Blender module, exists for Python 3.11 only.
PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test gpu lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "cemap needs Python 3.11. Install it, or name it: make PYTHON=/path/to/python" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[render,dev]'
	$(BIN)/python -m compileall -q cemap
	touch $@

demo: install
	$(BIN)/cemap run jobs/demo.toml --out runs/demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# Needs a CUDA GPU. To use an environment that is already there: make gpu GPU_PYTHON=python
GPU_PYTHON ?= $(BIN)/python
gpu: $(if $(filter file,$(origin GPU_PYTHON)),install)
	$(GPU_PYTHON) -m pytest tests/test_cuda.py
	PYTHONPATH=.:$$PYTHONPATH $(GPU_PYTHON) benchmarks/gpu.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
