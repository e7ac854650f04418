PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

SYSTEM := chromium fonts-dejavu-core xvfb xdotool

.PHONY: install demo test gpu lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/focusgui demo

test: install
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null && \
		command -v Xvfb >/dev/null && command -v xdotool >/dev/null || \
		{ $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends $(SYSTEM); }
	$(BIN)/python -m pytest

# The tests of the model path that need no download, then the checks and the benchmark at Qwen2.5-Omni-7B's size.
gpu: install
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "PyTorch finds no GPU"'
	$(BIN)/python -m pytest tests/test_gpu.py tests/test_backbones.py tests/test_benchmarks.py -k 'not command_line'
	$(BIN)/python benchmarks/speed.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
