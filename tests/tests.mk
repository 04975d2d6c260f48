# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Tests, linters, benchmarks and the demo. Included by the top-level Makefile.
# Each target installs what it lacks.

OS_RELEASE ?= /etc/os-release
ifneq ($(filter demo guest test% lint% bench% fuzz,$(MAKECMDGOALS)),)
ifeq ($(filter debian-12-x86_64 debian-13-x86_64,$(shell . $(OS_RELEASE) && echo $$ID-$$VERSION_ID-$$(uname -m))),)
$(error Run this on Debian 12 or 13 for x86-64, in a virtual machine if need be; a plain "make" builds the program here)
endif
endif

KERNELS := $(BUILD)/kernels
TEST_PACKAGES := nlohmann-json3-dev libgtest-dev libgmock-dev librapidcheck-dev libibmad-dev
RELEASE_TESTS := vm;program;install;bench;fabric
SANITIZED_TESTS := unit;kmod
RELEASE_OPTIONS := $(PRODUCT_OPTIONS) '-DIBPMA_TESTS=$(RELEASE_TESTS)'
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1 -Werror
PROMETHEUS := $(BUILD)/tools/prometheus
NODE_EXPORTER := $(BUILD)/tools/node-exporter

# $(call gtest,PROGRAM): a skipped test is a failure.
gtest = tests/tools/gtest.sh $(1)

.PHONY: test test-deps release-tests sanitized-tests test-unit test-program test-interface test-docs \
	test-install test-fresh-root lint lint-tools lint-userspace lint-sources bench bench-snapshot bench-scrape fuzz demo

# These share build folders and guests, so they take turns.
TESTS_IN_TURN := test-program test-fabric test-python test-interface test-guest test-other-ib-core \
	test-docs test-dkms test-install test-systemd test-dist

## test: the tests; Documentation/testing.rst lists the parts, and those that run only on request
test: test-deps
	@tests/tools/beside.sh '$(MAKE) sanitized-tests' '$(MAKE) $(TESTS_IN_TURN)'
	@$(MAKE) test-unit
	@echo "All tests passed."

test-deps: deps
	@$(NEED) $(TEST_PACKAGES)

release-tests: test-deps
	$(call cmake,release,$(RELEASE_OPTIONS))

# GCC 13 and later guess that a reference from a Port dangles; ASan knows.
sanitized-tests: test-deps
	$(call cmake,sanitize,'-DIBPMA_TESTS=$(SANITIZED_TESTS)' '-DCMAKE_CXX_FLAGS=$(SANITIZE) -Wno-dangling-reference' \
		'-DCMAKE_C_FLAGS=$(SANITIZE)',unit_tests kmod_tests)

test-unit: sanitized-tests
	@$(call gtest,$(BUILD)/sanitize/tests/unit_tests)
	@$(call gtest,$(BUILD)/sanitize/tests/kmod_tests)

# Unpacked, since installing either would start a server. Debian 12's run on any host, and include promtool.
$(PROMETHEUS):
	@scripts/unpack.sh --suite bookworm $@ prometheus
$(NODE_EXPORTER):
	@scripts/unpack.sh --suite bookworm $@ prometheus-node-exporter

test-program: release-tests $(PROMETHEUS)
	@$(NEED) tmux strace curl jq
	@$(call gtest,$(BUILD)/release/tests/program_tests)

test-interface: release-tests fabric-tools
	@$(NEED) curl jq
	@tests/interface/check.sh

test-docs: release-tests guest fabric-tools
	@$(NEED) jq
	@tests/docs/check.sh

test-install: release-tests deb
	@$(NEED) git man-db
	@tests/install/first-steps.sh $(BUILD)/first-steps
	@$(call gtest,$(BUILD)/release/tests/install_tests)

test-fresh-root:
	@$(NEED) debootstrap git
	@tests/install/fresh-root.sh $(SUITE) $(BUILD)/fresh-root

USERSPACE_LINTERS := clang-format clang-tidy shellcheck git node-typescript

## lint: the formatters, linters and type checks
lint: lint-python lint-userspace lint-sources lint-kernel

# Each file by itself, since the unity build hides a missing include.
lint-sources: deps
	@$(call configure,apart,-DCMAKE_UNITY_BUILD=OFF -DCMAKE_BUILD_TYPE=None)
	@MAKEFLAGS=-s cmake --build $(BUILD)/apart -j $(JOBS) --target product

lint-userspace: test-deps
	@$(NEED) $(USERSPACE_LINTERS)
	git ls-files -z '*.cpp' '*.hpp' '*.js' 'userspace/*.[ch]' | xargs -0 clang-format --dry-run --Werror
	git ls-files -z '*.sh' '*.bash' .ci/run 'kmod/dkms*' | xargs -0 shellcheck -x
	tsc --noEmit --allowJs --checkJs --strict --target es2020 userspace/cli/report/page.js
	@for page in Documentation/*.rst; do rst2html --strict $$page >/dev/null || exit; done
	@$(call configure,lint,'-DIBPMA_TESTS=$(RELEASE_TESTS);$(SANITIZED_TESTS);fuzz')
	@echo clang-tidy
	@sed -n 's/^ *"file": "\(.*\.c[px][px]\)",\?$$/\1/p' $(BUILD)/lint/compile_commands.json | \
		xargs -P $(JOBS) -n 1 clang-tidy --quiet --config-file=.clang-tidy -p $(BUILD)/lint --extra-arg=-fno-caret-diagnostics

## bench: the figures of Documentation/performance.rst
bench: bench-snapshot bench-measure bench-scrape bench-fabric bench-large-fabric bench-clearing

bench-snapshot: release-tests guest
	@tests/vm/run.sh --bench 6.12 $(BUILD)/release/tests/bench_snapshot

bench-scrape: release-tests $(NODE_EXPORTER)
	@$(BUILD)/release/tests/bench_scrape $(NODE_EXPORTER)/usr/bin/prometheus-node-exporter

FUZZ_SECONDS ?= 180
# RapidJSON 1.1 adds to a null pointer whenever it starts a stack, so that one check is off.
fuzz: test-deps
	@$(NEED) clang libclang-rt-dev
	$(call cmake,fuzz,-DIBPMA_TESTS=fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
		'-DCMAKE_CXX_FLAGS=-O1 -fsanitize=fuzzer-no-link $(SANITIZE) -fno-sanitize=pointer-overflow',fuzzers)
	@for fuzzer in $(BUILD)/fuzz/tests/fuzz_*; do echo $$fuzzer; corpus=$(BUILD)/fuzz/corpus/$${fuzzer##*/}; \
		mkdir -p $$corpus; $$fuzzer -max_total_time=$(FUZZ_SECONDS) -use_value_profile=1 -verbosity=0 \
		-print_funcs=0 -print_final_stats=1 -artifact_prefix=$$corpus- $$corpus || exit; done

## demo: the module and the program on a simulated adapter, in QEMU
demo: deps all $(KERNELS)/6.12/modules $(KERNELS)/6.12/initramfs
	@tests/demo/demo.sh

include tests/vm/vm.mk
include tests/fabric/fabric.mk
include tests/install/install.mk
include tests/python/python.mk

# All that `make lint` installs or unpacks, so that it can then run beside `make test`.
lint-tools: test-deps $(PYTHON_LINTERS)/bin/ruff $(CHECKPATCH) $(foreach series,$(SERIES),$(KERNELS)/$(series)/ready)
	@$(NEED) $(USERSPACE_LINTERS) $(KERNEL_LINTERS)
