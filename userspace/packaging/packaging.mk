# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What goes to build/packages/. Included by the top-level Makefile.

# Who answers for the packages that are built here.
MAINTAINER ?= $(shell echo "$$(git config user.name 2>/dev/null || id -un)" \
	"<$$(git config user.email 2>/dev/null || echo "$$(id -un)@$$(uname -n)")>")

debian_name = $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(1)))
HOST_ARCH := $(call debian_name,$(shell uname -m))
DIST_ARCH := $(call debian_name,$(or $(ARCH),$(HOST_ARCH)))
DIST := $(BUILD)/dist/$(DIST_ARCH)
DIST_NAME := ibpma-$(VERSION)-linux-$(DIST_ARCH)
ARCHIVE := $(BUILD)/packages/$(DIST_NAME).tar.gz
TRIPLET_amd64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET := $(TRIPLET_$(DIST_ARCH))

# For this machine's CPU, the archive's program is linked from the objects of the ordinary build.
ifeq ($(DIST_ARCH),$(HOST_ARCH))
DIST_FOLDER := release
DIST_OPTIONS := $(PRODUCT_OPTIONS)
else
DIST_FOLDER := dist/$(DIST_ARCH)/cmake
DIST_COMPILER := g++-$(subst _,-,$(TRIPLET)) libc6-dev-$(DIST_ARCH)-cross
DIST_OPTIONS := -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DCMAKE_SYSTEM_NAME=Linux \
	-DCMAKE_C_COMPILER=$(TRIPLET)-gcc -DCMAKE_CXX_COMPILER=$(TRIPLET)-g++ \
	-Dfmt_DIR=/usr/lib/$(TRIPLET_$(HOST_ARCH))/cmake/fmt
dist: export PKG_CONFIG_LIBDIR := $(DIST)/libraries/static
endif

.PHONY: deb rpm dist dist-packages

deb rpm: export MAINTAINER := $(MAINTAINER)

## deb: Debian packages, in build/packages
deb: deps
	@$(NEED) build-essential debhelper
	@userspace/packaging/build-deb.sh $(VERSION) "$$MAINTAINER" $(BUILD)

## rpm: RPMs, likewise
# Where there is no apt, rpmbuild names what is missing.
rpm:
	@! command -v apt-get >/dev/null || $(NEED) $(BUILD_PACKAGES) git rpm
	@userspace/packaging/rpm/build.sh $(VERSION) "$$MAINTAINER" $(BUILD)

dist-packages:
	$(if $(TRIPLET),,$(error ARCH=$(ARCH) is neither amd64 nor arm64))
	@$(NEED) $(BUILD_PACKAGES) $(DIST_COMPILER) debian-archive-keyring dpkg-dev ncurses-bin

$(DIST)/libraries/ready: userspace/packaging/dist/libraries.sh | dist-packages
	@$< $(DIST_ARCH) $(@D)

## dist: an archive with a static program, for this CPU or for ARCH
dist: $(DIST)/libraries/ready
	$(call cmake,$(DIST_FOLDER),$(DIST_OPTIONS) -DIBPMA_LIBRARIES=$(DIST)/libraries,manual ibpma_portable)
	@userspace/packaging/dist/archive.sh $(VERSION) $(BUILD)/$(DIST_FOLDER) $(DIST)/libraries $(ARCHIVE)
