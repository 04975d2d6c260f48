# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installation, in scratch roots. Included by tests/tests.mk.

# The release of Debian in the scratch roots.
SUITE ?= $(shell sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
OLD_SUITE := bullseye
RELEASED := 26f3241
ROOTS := $(BUILD)/roots
SCRATCH := $(BUILD)/scratch
NEWEST_GUEST := $(KERNELS)/$(NEWEST)/modules $(KERNELS)/$(NEWEST)/initramfs

# $(call scratch,ROOT): a new copy of that root, as $(SCRATCH).
scratch = rm -rf $(SCRATCH) && cp -a $(1) $(SCRATCH)
IN_SCRATCH := tests/tools/in-root.sh $(SCRATCH)

.PHONY: root-packages test-dkms test-systemd test-dist test-dist-old test-rpm test-upgrade test-arm64

root-packages:
	@$(NEED) bubblewrap debian-archive-keyring

$(ROOTS)/host-%: tests/tools/scratch-root.sh tests/install/install.mk | root-packages
	@rm -rf $@
	@$< $* $@ dkms gcc gcc-12 libelf-dev openssl systemd busybox-static iproute2 rpm tar \
		libibumad-dev libibverbs-dev libnl-3-dev libibnetdisc5 libmicrohttpd12 libncursesw6 libsqlite3-dev \
		libutf8proc-dev libcsv3

test-dkms: $(ROOTS)/host-$(SUITE) $(KERNELS)/6.1/ready
	@$(call scratch,$<)
	@$(MAKE) -s install-dkms DESTDIR=$(SCRATCH)
	@$(IN_SCRATCH) tests/install/dkms.sh $(VERSION)

test-systemd: $(ROOTS)/host-$(SUITE) deb $(NEWEST_GUEST)
	@$(call scratch,$<)
	@$(IN_SCRATCH) tests/install/deb.sh $(VERSION) $(NEWEST)
	@tests/vm/run.sh --bench --timeout 300 --root $(SCRATCH) $(NEWEST) /opt/tests/systemd.sh

test-dist: dist root-packages fabric-tools $(NEWEST_GUEST)
	@$(NEED) curl jq tmux
	$(call cmake,release,$(DIST_OPTIONS),ibpma_portable_twin)
	@tests/install/dist-contents.sh $(ARCHIVE) $(BUILD)/release/packaging/dist
	@tests/install/dist.sh $(ARCHIVE)
	@tests/vm/run.sh --bench --timeout 300 $(NEWEST) tests/install/dist-guest.sh $(ARCHIVE)

test-dist-old: dist root-packages
	@$(NEED) curl tmux
	@tests/tools/scratch-root.sh $(OLD_SUITE) $(ROOTS)/$(OLD_SUITE)
	@$(call scratch,$(ROOTS)/$(OLD_SUITE))
	@tests/install/dist.sh $(ARCHIVE) $(SCRATCH)

test-rpm: $(ROOTS)/host-$(SUITE) rpm $(KERNELS)/6.1/ready
	@$(NEED) rpmlint
	@rpmlint --strict --config userspace/packaging/rpm/rpmlint.toml $(BUILD)/packages/*.rpm \
		$(BUILD)/packages/source/*.rpm
	@userspace/packaging/rpm/build.sh $(VERSION) "A <a@example.org>" $(BUILD)/later --define "dist .1" >/dev/null
	@$(call scratch,$<)
	@$(IN_SCRATCH) tests/install/rpm.sh $(VERSION) $(BUILD)/later/packages

$(BUILD)/released/ready:
	@rm -rf $(@D) && mkdir -p $(@D) && git archive $(RELEASED) | tar -x -C $(@D)
	@MAKEFLAGS= BUILD_TYPE=None make -C $(@D) deb
	@touch $@

test-upgrade: $(ROOTS)/host-$(SUITE) deb dist $(BUILD)/released/ready $(KERNELS)/6.1/ready
	@$(call scratch,$<)
	@$(IN_SCRATCH) tests/install/upgrade.sh $(VERSION) $(BUILD)/released $(ARCHIVE)

test-arm64: | root-packages
	@$(NEED) gcc-12-aarch64-linux-gnu qemu-system-arm
	@$(MAKE) dist ARCH=arm64
	@KCFLAGS="-include $(CURDIR)/tests/install/arm64.h" $(MAKE) guest SERIES=arm64
	@tests/tools/scratch-root.sh $(SUITE):arm64 $(ROOTS)/arm64 busybox-static iproute2 kmod mount tar
	@$(call scratch,$(ROOTS)/arm64)
	@cd $(KERNELS)/arm64/lib/modules && tar -ch --exclude=build * | tar -x -C $(SCRATCH)/lib/modules
	@mkdir -p $(SCRATCH)/tests/install
	@cp tests/install/*.sh $(BUILD)/packages/ibpma-$(VERSION)-linux-arm64.tar.gz $(SCRATCH)/tests/install
	@tests/vm/run.sh --root $(SCRATCH) arm64 bash -c 'tests/install/dist-guest.sh tests/install/*.tar.gz'
