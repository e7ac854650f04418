PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

SYSTEM := chromium fonts-dejavu-core xvfb xdotool
NEWEST := 3.15

.PHONY: install demo test test-newest lint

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

# The tests that load no model, on the newest Python that our dependencies support, with their newest releases.
# The interpreter comes from conda-forge where there is micromamba, and otherwise from uv.
test-newest: install
	test -d .newest/python || ! command -v micromamba >/dev/null || \
		micromamba create --quiet --yes --prefix $(CURDIR)/.newest/python --channel conda-forge python=$(NEWEST)
	PATH="$(CURDIR)/.newest/python/bin:$$PATH" $(BIN)/uv venv --quiet --allow-existing --python $(NEWEST) .newest/venv
	$(BIN)/uv pip install --quiet --python .newest/venv --upgrade --editable '.[dev]'
	.newest/venv/bin/python -m pytest -m "not model"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
