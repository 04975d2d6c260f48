/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lets the simulator compile for arm64. Its profiles mlx5_core and mlx5_ib make
 * a PCI bus in the way of x86, and must not be used there.
 */
struct pci_sysdata {
	int domain;
	int node;
};
