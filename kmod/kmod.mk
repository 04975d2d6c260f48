# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Included by the top-level Makefile.

KMOD_SOURCES := $(wildcard kmod/*.[ch]) kmod/Kbuild kmod/dkms.conf kmod/ib-core.sh
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' kmod/dkms.conf)

# $(call kbuild,HEADERS,FOLDER,SOURCES[,OPTIONS]): kbuild writes beside the
# sources, so it is given a folder of links to them. The shell expands HEADERS
# and FOLDER. MAKEFLAGS is emptied to keep our variables out of kbuild.
kbuild = mkdir -p $(2) && find $(2) -xtype l -delete && ln -sf $(abspath $(3)) $(2) && \
	MAKEFLAGS= make -s -j $(JOBS) -C $(1) M=$(2) $(4) modules

.PHONY: kmod install-dkms

# KVER is a kernel release, or the series of a test kernel (such as 7.3); KDIR is
# a folder of headers; IB_CORE_DIR is described in kmod/Kbuild.
kmod: KVER ?= $(shell uname -r)
kmod: KDIR ?= $(firstword $(wildcard /lib/modules/$(KVER)/build/ \
	$(BUILD)/kernels/*/lib/modules/$(KVER)/build/ $(BUILD)/kernels/$(KVER)/lib/modules/*/build/))
kmod: release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
## kmod: the module, for the running kernel or for KVER
kmod:
	$(if $(release),,$(error No headers for Linux $(KVER) in $(or $(KDIR),/lib/modules/$(KVER)/build). \
		Install them (on Debian, linux-headers-$(KVER)), or give KVER=release or KDIR=folder))
	@$(call kbuild,$(KDIR),$(BUILD)/kmod/$(release),$(KMOD_SOURCES), \
		$(if $(filter-out undefined,$(origin IB_CORE_DIR)),IB_CORE_DIR=$(abspath $(IB_CORE_DIR))))
	@echo Built $(BUILD)/kmod/$(release)/ibpma.ko

# DKMS, modprobe and the kernel's packages look in fixed places, whatever PREFIX is.
MODPROBE_DIR ?= /lib/modprobe.d
KERNEL_HOOKS ?= /etc/kernel/postinst.d/dkms-ibpma /etc/kernel/header_postinst.d/dkms-ibpma \
	/usr/lib/kernel/install.d/41-ibpma.install
## install-dkms: installs the module's source for DKMS
install-dkms:
	install -D -m 644 -t $(DESTDIR)/usr/src/ibpma-$(VERSION) $(KMOD_SOURCES)
	chmod 755 $(DESTDIR)/usr/src/ibpma-$(VERSION)/ib-core.sh
	install -D -m 644 kmod/modprobe.conf $(DESTDIR)$(MODPROBE_DIR)/ibpma.conf
	sed s/@VERSION@/$(VERSION)/ kmod/dkms/ibpma-rebuild | install -D /dev/stdin $(DESTDIR)/usr/sbin/ibpma-rebuild
	for hook in $(KERNEL_HOOKS); do install -D kmod/dkms/kernel-hook $(DESTDIR)$$hook || exit; done
