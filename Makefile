# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The one entry point: drives kbuild and CMake, and writes only under build/.

BUILD := $(CURDIR)/build
JOBS ?= $(shell nproc)
NEED := tests/tools/need.sh
MAKEFLAGS += --no-print-directory

# $(call cmake,FOLDER,OPTIONS[,TARGETS]): configure and build under build/FOLDER.
define cmake
	@cmake -S userspace -B $(BUILD)/$(1) --log-level=WARNING $(2)
	+@cmake --build $(BUILD)/$(1) -j $(JOBS) $(if $(3),--target $(3))
endef

.PHONY: all clean
all:
	$(call cmake,release,-DCMAKE_BUILD_TYPE=RelWithDebInfo)

clean:
	rm -rf $(BUILD)

-include kmod/kmod.mk tests/vm/vm.mk
