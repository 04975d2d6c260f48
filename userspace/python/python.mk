# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The Python package. Included by the top-level Makefile.

# The system's own, since the first python3 on PATH may be anything.
PYTHON ?= /usr/bin/python3

.PHONY: python-library wheel

python-library:
	$(call cmake,release,$(PRODUCT_OPTIONS),ibpma_python)

## wheel: the Python package, with copies of the libraries that it needs
wheel: python-library
	@command -v patchelf >/dev/null || $(NEED) patchelf
	@$(PYTHON) -c 'import pip, setuptools, wheel' 2>/dev/null || $(NEED) python3-pip python3-setuptools python3-wheel
	@rm -f $(BUILD)/packages/*.whl
	@IBPMA_PORTABLE=1 $(PYTHON) -B -m pip --isolated wheel -q --no-index --no-build-isolation -w $(BUILD)/packages .
