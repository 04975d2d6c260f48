# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The Python package, whose source is in userspace/python/. pip looks for this file at the top.

pip's wheel is for the host that built it, and uses that host's libnl, libibumad and SQLite. With
IBPMA_PORTABLE, as from `make wheel`, the wheel holds them too, so it needs only a glibc that is new enough.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup

STAGE = Path("build/wheel")
PACKAGE = STAGE / "ibpma"
# Every manylinux host has these.
ALWAYS_THERE = re.compile(r"(libgcc_s|libc|libm|libpthread|libdl|librt|ld-linux[^.]*|ld64)\.so\.\d+")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def bundle_dependencies(library: Path) -> None:
    """Each copy gets a name of its own, so that NCCL or MPI in the same process still gets the host's."""
    for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", library)):
        if ALWAYS_THERE.fullmatch(name):
            continue
        copy = shutil.copyfile(path, PACKAGE / ("ibpma-" + name))
        output_of("patchelf", "--set-soname", copy.name, copy)
        output_of("patchelf", "--replace-needed", name, copy.name, library)
        project = name.partition(".so")[0]
        for notice in Path("/usr/share/doc").glob(project + "-dev/copyright"):
            shutil.copyfile(notice, STAGE / ("COPYING." + project))
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library)


def oldest_glibc() -> str:
    needs = output_of("objdump", "-p", *PACKAGE.glob("*.so*"))
    return f"2_{max(map(int, re.findall(r'GLIBC_2[.]([0-9]+)', needs)))}"


if subprocess.run(["make", "python-library"], check=False).returncode != 0:
    sys.exit("ibpma's library did not build. Documentation/install.rst lists what a build from source needs.")
shutil.rmtree(STAGE, ignore_errors=True)
shutil.copytree("userspace/python/ibpma", PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
shutil.copy("build/lib/libibpma_python.so", PACKAGE)
system = "linux"
if os.environ.get("IBPMA_PORTABLE"):
    bundle_dependencies(PACKAGE / "libibpma_python.so")
    system = "manylinux_" + oldest_glibc()

setup(
    name="ibpma",
    version=re.findall(r'PACKAGE_VERSION="(.*)"', Path("kmod/dkms.conf").read_text())[0],
    description="InfiniBand port counters that are right, or marked, or absent",
    long_description=Path("Documentation/python.rst").read_text("utf-8"),
    long_description_content_type="text/x-rst",
    license="GPL-2.0-only OR BSD-2-Clause",
    license_files=["COPYING", *map(str, STAGE.glob("COPYING.*"))],
    python_requires=">=3.9",
    packages=["ibpma"],
    package_dir={"": str(STAGE)},
    package_data={"ibpma": ["*.so*", "py.typed"]},
    options={
        "build": {"build_base": str(STAGE / "work")},
        "bdist_wheel": {"plat_name": f"{system}_{platform.machine()}"},
    },
)
