# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A made-up host, for sysfs_root."""

import os
import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COUNTERS = re.findall(r'X\(\w+,\s*"(\w+)"', (ROOT / "kmod/ibpma_counters.h").read_text())


def write(root, device, folder="counters", **values):
    """Keeps each file's inode, as sysfs does."""
    path = Path(root, "class/infiniband", device, "ports/1", folder)
    path.mkdir(parents=True, exist_ok=True)
    for name, value in values.items():
        (path / name).write_text(f"{value}\n")
    return path


def add_port(root, device):
    link = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "100 Gb/sec (4X EDR)"}
    write(root, device, ".", link_layer="InfiniBand", **link)
    write(root, device, **{name: 0 for name in COUNTERS if name != "QP1_dropped"})


class OnHost(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = folder.name
        add_port(self.root, "mlx5_0")
        add_port(self.root, "mlx5_1")

    def block(self, device, counter):
        """Makes the opening of a counter's file wait for a writer."""
        path = write(self.root, device) / counter
        path.unlink()
        os.mkfifo(path)
        return path
