# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The Python package's tests, linters and benchmark. Included by tests/tests.mk.

VENV := $(BUILD)/venv
PYTHON_LINTERS := $(BUILD)/tools/python-linters

.PHONY: python-venv test-python test-pip-git lint-python bench-measure

# A new virtual environment that holds only the wheel.
python-venv: deps wheel
	@$(NEED) python3-venv python3-pip
	@$(PYTHON) -m venv --clear --without-pip $(VENV)
	@$(PYTHON) -m pip --isolated --python $(VENV)/bin/python install -q --no-index $(BUILD)/packages/*.whl

test-python: release-tests fabric-tools python-venv
	@$(VENV)/bin/python -IB -m unittest discover -s tests/python

# This compiles the library once more, from the last commit, so `make test` leaves it out.
test-pip-git: deps
	@$(NEED) git python3-venv
	@tests/python/pip-from-git.sh $(PYTHON)

# Debian 12 has no ruff.
$(PYTHON_LINTERS)/bin/ruff:
	@command -v micromamba >/dev/null || { echo "ruff and mypy come from conda-forge: install micromamba" >&2; exit 1; }
	@echo "Installing ruff and mypy from conda-forge into $(PYTHON_LINTERS)"
	@micromamba create -q -y -p $(PYTHON_LINTERS) -c conda-forge ruff=0.16 mypy=2.3

lint-python: $(PYTHON_LINTERS)/bin/ruff
	$(PYTHON_LINTERS)/bin/ruff check -q
	$(PYTHON_LINTERS)/bin/ruff format -q --diff setup.py userspace tests
	$(PYTHON_LINTERS)/bin/mypy

bench-measure: release-tests python-venv
	@$(VENV)/bin/python -IB tests/bench/measure.py $(BUILD)/release/tests/bench_pair
