# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The test kernels and what runs under them. Included by the top-level Makefile.

RELEASE_OPTIONS ?= -DCMAKE_BUILD_TYPE=RelWithDebInfo '-DIBPMA_TESTS=vm'
SERIES := 6.1 6.12
KERNELS := $(BUILD)/kernels
SIM_SOURCES := $(wildcard tests/sim/*.[ch]) tests/sim/Kbuild kmod/ibpma_counters.h
NO_BTF := CONFIG_DEBUG_INFO_BTF_MODULES=
KBUILD_PACKAGES := gcc-12 gcc make libc6-dev libelf1 libssl3 kmod xz-utils
GUEST_PACKAGES := $(KBUILD_PACKAGES) qemu-system-x86 busybox-static iproute2 infiniband-diags

# For the shell: the release and the headers of the test kernel $(1).
release_of = $$(ls $(KERNELS)/$(1)/lib/modules)
headers_of = $(KERNELS)/$(1)/lib/modules/$(release_of)/build

.PHONY: guest guest-packages test-guest
.PRECIOUS: $(KERNELS)/%/ready

guest-packages:
	@$(NEED) $(GUEST_PACKAGES)

$(KERNELS)/%/ready: | guest-packages
	@tests/vm/unpack-kernel.sh $* $(@D)

$(KERNELS)/%/modules: $(KERNELS)/%/ready $(KMOD_SOURCES) $(SIM_SOURCES)
	@echo "Building the modules for Linux $(call release_of,$*)"
	@$(call kbuild,$(call headers_of,$*),$(BUILD)/kmod/$(call release_of,$*),$(KMOD_SOURCES),$(NO_BTF))
	@$(call kbuild,$(call headers_of,$*),$(BUILD)/sim/$(call release_of,$*),$(SIM_SOURCES),$(NO_BTF))
	@touch $@

$(KERNELS)/%/initramfs: $(KERNELS)/%/ready tests/vm/init.sh tests/vm/prepare-kernel.sh | $(KERNELS)/%/modules
	@tests/vm/prepare-kernel.sh $(@D)

guest: $(foreach series,$(SERIES),$(KERNELS)/$(series)/modules $(KERNELS)/$(series)/initramfs)

# GTEST_FILTER in the environment picks tests.
test-guest: guest
	$(call cmake,release,$(RELEASE_OPTIONS))
	@set -e; for series in $(SERIES); do \
		tests/vm/run.sh $$series $(BUILD)/release/tests/guest_tests --gtest_brief=1; done
