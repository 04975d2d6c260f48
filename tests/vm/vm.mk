# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The test kernels and what runs under them. Included by the top-level Makefile.

SERIES := 6.1 6.12 7.3
NEWEST := $(lastword $(SERIES))
SIM_SOURCES := $(wildcard tests/sim/*.[ch]) tests/sim/Kbuild kmod/ibpma_counters.h
LINUX_SOURCE := $(BUILD)/tools/linux-source/usr/src/linux-source-6.12.tar.xz
CHECKPATCH := $(BUILD)/tools/checkpatch/checkpatch.pl
# A test kernel uses its own ib_core, even if the host has OFED for the same release.
PLAIN := CONFIG_DEBUG_INFO_BTF_MODULES= IB_CORE_DIR=
LINT := $(PLAIN) W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error
KERNEL_LINTERS := perl sparse
KBUILD_PACKAGES := gcc-12 gcc make libc6-dev libelf-dev openssl kmod xz-utils patchelf debian-archive-keyring
GUEST_PACKAGES := $(KBUILD_PACKAGES) qemu-system-x86 busybox-static iproute2 infiniband-diags

# For the shell: the release and the headers of the test kernel $(1).
release_of = $$(ls $(KERNELS)/$(1)/lib/modules)
headers_of = $(KERNELS)/$(1)/lib/modules/$(release_of)/build

.PHONY: guest guest-packages reader-guest-packages test-guest test-other-ib-core test-debug-kernel \
	bench-clearing lint-kernel
.PRECIOUS: $(KERNELS)/%/ready

guest-packages:
	@$(NEED) $(GUEST_PACKAGES)

reader-guest-packages:
	@$(NEED) ibverbs-providers ibverbs-utils strace ethtool

$(KERNELS)/%/ready: | guest-packages
	@tests/vm/unpack-kernel.sh $* $(@D)

$(KERNELS)/%/modules: $(KERNELS)/%/ready $(KMOD_SOURCES) $(SIM_SOURCES)
	@echo "Building the modules for Linux $(call release_of,$*)"
	@$(call kbuild,$(call headers_of,$*),$(BUILD)/kmod/$(call release_of,$*),$(KMOD_SOURCES),$(PLAIN))
	@$(call kbuild,$(call headers_of,$*),$(BUILD)/sim/$(call release_of,$*),$(SIM_SOURCES),$(PLAIN))
	@touch $@

$(KERNELS)/%/initramfs: $(KERNELS)/%/ready tests/vm/init.sh tests/vm/prepare-kernel.sh | $(KERNELS)/%/modules
	@tests/vm/prepare-kernel.sh $(@D)

guest: $(foreach series,$(SERIES),$(KERNELS)/$(series)/modules $(KERNELS)/$(series)/initramfs)

# Of the three kernels, the one in the middle runs only the tests that depend on ib_core or mlx5_ib.
KERNEL_TESTS := Publish.*:Late.*:Mlx5Ib*:WideGroup*:Churn.TheRealDriver*:DriverCounters.*:Reader.GetsThe*
MIDDLE := $(word 2,$(if $(word 3,$(SERIES)),$(SERIES)))

# GTEST_FILTER in the environment picks tests.
test-guest: release-tests reader-guest-packages guest
	@set -e; for series in $(SERIES); do \
		echo "guest_tests on Linux $(call release_of,$$series)"; \
		[ $$series = "$(MIDDLE)" ] && filter='$(KERNEL_TESTS)' || filter='*'; \
		GTEST_FILTER=$${GTEST_FILTER:-$$filter} tests/vm/run.sh $$series $(BUILD)/release/tests/guest_tests --gtest_brief=1; done

test-other-ib-core: $(KERNELS)/$(NEWEST)/modules $(KERNELS)/$(NEWEST)/initramfs
	@tests/vm/other-ib-core.sh $(NEWEST) $(BUILD)/other-ib-core

$(LINUX_SOURCE):
	@scripts/unpack.sh $(BUILD)/tools/linux-source linux-source-6.12

$(KERNELS)/debug/ready: tests/vm/debug/kernel.config tests/vm/debug/build-kernel.sh | guest-packages $(LINUX_SOURCE)
	@$(NEED) bc bison flex libelf-dev
	@MAKEFLAGS= tests/vm/debug/build-kernel.sh $(LINUX_SOURCE) $(@D)

test-debug-kernel: test-deps reader-guest-packages $(KERNELS)/debug/modules $(KERNELS)/debug/initramfs
	$(call cmake,release,$(RELEASE_OPTIONS),all allocation_tests)
	@tests/vm/run.sh --bench --timeout 3600 debug tests/vm/debug/suite.sh \
		$(BUILD)/release/tests/guest_tests $(BUILD)/release/tests/allocation_tests

bench-clearing: test-deps $(KERNELS)/6.12/modules $(KERNELS)/6.12/initramfs
	$(call cmake,release,$(RELEASE_OPTIONS),bench_clearing)
	@tests/vm/run.sh --bench 6.12 $(BUILD)/release/tests/bench_clearing

# Debian ships checkpatch only inside the kernel's source.
$(CHECKPATCH): | $(LINUX_SOURCE)
	@mkdir -p $(@D)
	@tar -C $(@D) -I 'xz -T0' --strip-components=2 --occurrence -xmf $(LINUX_SOURCE) \
		$(addprefix linux-source-6.12/scripts/,checkpatch.pl const_structs.checkpatch spelling.txt)

# Ignored: the SPDX check needs a kernel tree, the module changes an
# ib_device_ops on purpose, and the macro checks cannot read X macros.
lint-kernel: $(CHECKPATCH) $(foreach series,$(SERIES),$(KERNELS)/$(series)/ready)
	@$(NEED) $(KERNEL_LINTERS)
	@$(CHECKPATCH) --no-tree --quiet --strict --terse --no-summary --show-types \
		--ignore SPDX_LICENSE_TAG,CONST_STRUCT \
		--ignore COMPLEX_MACRO,MACRO_ARG_UNUSED,MACRO_ARG_REUSE,MACRO_ARG_PRECEDENCE \
		-f kmod/*.[ch] tests/sim/*.[ch]
	@set -e; for series in $(SERIES); do \
		$(call kbuild,$(call headers_of,$$series),$(BUILD)/lint/$$series/kmod,$(KMOD_SOURCES),$(LINT)); \
		$(call kbuild,$(call headers_of,$$series),$(BUILD)/lint/$$series/sim,$(SIM_SOURCES),$(LINT)); \
	done
