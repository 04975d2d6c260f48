# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The program on a fabric in ibsim. Included by tests/tests.mk.

OPENSM := $(BUILD)/opensm

.PHONY: fabric-tools test-fabric test-witness bench-fabric bench-large-fabric

# Unpacked, since installing it would start a subnet manager on this host's real fabric.
$(OPENSM):
	@scripts/unpack.sh $@ opensm

fabric-tools: $(OPENSM)
	@$(NEED) curl tmux ibsim-utils libumad2sim0 libopensm9 libosmcomp5 libosmvendor5 libwrap0 infiniband-diags

test-fabric: release-tests fabric-tools $(PROMETHEUS)
	@$(NEED) chromium chromium-driver
	@$(call gtest,$(BUILD)/release/tests/fabric_tests)

test-witness: test-deps fabric-tools
	@scripts/unpack.sh --suite trixie --whole $(BUILD)/tools/mstflint mstflint
	@$(NEED) bubblewrap
	$(call cmake,release,$(RELEASE_OPTIONS),witness_tests)
	@$(call gtest,$(BUILD)/release/tests/witness_tests)

bench-fabric: release-tests fabric-tools
	@$(NEED) time
	@tests/bench/fabric.sh

bench-large-fabric: release-tests fabric-tools
	@$(NEED) curl chromium
	@tests/bench/large-fabric.sh
