# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The one entry point: drives kbuild and CMake, and writes only under build/.
# "make help" prints the comments that begin with ##.

PREFIX ?= /usr/local
BUILD_TYPE ?= RelWithDebInfo
JOBS ?= $(shell nproc)
BUILD := $(CURDIR)/build
NEED := scripts/need.sh
MAKEFLAGS += --no-print-directory

BUILD_PACKAGES := g++ make cmake pkg-config python3-docutils libnl-3-dev libibverbs-dev libibumad-dev \
	libcli11-dev libfmt-dev rapidjson-dev libncurses-dev libutf8proc-dev \
	libmicrohttpd-dev libsqlite3-dev libcsv-dev zlib1g-dev
PRODUCT_OPTIONS := -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DIBPMA_OUTPUT=$(BUILD) \
	$(if $(LIBDIR),-DCMAKE_INSTALL_LIBDIR:PATH=$(LIBDIR),-UCMAKE_INSTALL_LIBDIR)

# $(call configure,FOLDER,OPTIONS) and $(call cmake,FOLDER,OPTIONS[,TARGETS]) work in build/FOLDER.
configure = cmake -S userspace -B $(BUILD)/$(1) --log-level=WARNING -DCMAKE_UNITY_BUILD=ON \
	-DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null || { $(NEED) --advise $(BUILD_PACKAGES); exit 1; }
define cmake
	@$(call configure,$(1),$(2))
	@MAKEFLAGS=-s cmake --build $(BUILD)/$(1) -j $(JOBS) $(if $(3),--target $(3))
endef

# Each step uses every core itself, and some share a build folder.
.NOTPARALLEL:
.PHONY: all help deps install uninstall clean

## all: the program and the library, in build/bin and build/lib
all:
	$(call cmake,release,$(PRODUCT_OPTIONS),product)

help:
	@awk -F ': ' '/^## / { printf "make %-14s %s\n", substr($$1, 4), $$2 }' $(MAKEFILE_LIST)

## deps: installs what the build needs, with apt
deps:
	@$(NEED) $(BUILD_PACKAGES)

## install: installs both under PREFIX, which is /usr/local
install: all
	@MAKEFLAGS=-s cmake --build $(BUILD)/release --target manual
	@DESTDIR="$(DESTDIR)" cmake --install $(BUILD)/release --prefix "$(PREFIX)"

## uninstall: removes them again
# Installs to a scratch folder to learn the names, so it needs no record of the installation.
uninstall:
	@rm -rf $(BUILD)/uninstall
	@$(MAKE) install DESTDIR=$(BUILD)/uninstall >/dev/null
	@cd $(BUILD)/uninstall && find . ! -type d -printf '$(DESTDIR)/%P\0' | xargs -0 rm -fv
	@cd $(BUILD)/uninstall && find . -depth -type d -name ibpma -printf '$(DESTDIR)/%P\0' | xargs -0 rm -dfv
	@rm -rf $(BUILD)/uninstall

## clean: removes build/
clean:
	rm -rf $(BUILD)

include kmod/kmod.mk userspace/packaging/packaging.mk userspace/python/python.mk
-include tests/tests.mk
