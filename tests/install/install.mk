# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installation, in scratch roots. Included by tests/tests.mk.

# The release of Debian in the scratch roots.
SUITE ?= $(shell sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
ROOTS := $(BUILD)/roots
SCRATCH := $(BUILD)/scratch

# $(call scratch,ROOT): a new copy of that root, as $(SCRATCH).
scratch = rm -rf $(SCRATCH) && cp -a $(1) $(SCRATCH)
IN_SCRATCH := tests/tools/in-root.sh $(SCRATCH)

.PHONY: root-packages test-dkms

root-packages:
	@$(NEED) bubblewrap debian-archive-keyring

$(ROOTS)/dkms-%: | root-packages
	@tests/tools/scratch-root.sh $* $@ dkms gcc-12 libelf-dev openssl

test-dkms: $(ROOTS)/dkms-$(SUITE) $(KERNELS)/6.1/ready $(KERNELS)/$(NEWEST)/modules $(KERNELS)/$(NEWEST)/initramfs
	@$(call scratch,$<)
	@$(MAKE) -s install-dkms DESTDIR=$(SCRATCH)
	@$(IN_SCRATCH) tests/install/dkms/upgrades.sh $(VERSION) $(NEWEST)
	@tests/vm/run.sh $(NEWEST) tests/install/dkms/in-guest.sh $(SCRATCH)
