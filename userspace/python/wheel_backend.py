# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Makes the wheel: for pip as a PEP 517 backend that needs no package, and for `make wheel` as a script.

pip's wheel is for the host that built it, and uses that host's libnl and libibumad. The script's wheel holds
them too, so it needs only a glibc that is new enough.
"""

from __future__ import annotations

import base64
import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = "libibpma_python.so"
# Every manylinux host has these.
ALWAYS_THERE = re.compile(r"(libgcc_s|libc|libm|libpthread|libdl|librt|ld-linux[^.]*|ld64)\.so\.\d+")
METADATA = """\
Metadata-Version: 2.1
Name: ibpma
Version: {version}
Summary: InfiniBand port counters that are right, or marked, or absent
License: GPL-2.0-only OR BSD-2-Clause
Requires-Python: >=3.9
Description-Content-Type: text/x-rst

{manual}"""


class UnsupportedOperation(Exception):
    pass


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def bundle_dependencies(library: Path, licences: Path) -> None:
    """Each copy gets a name of its own, so that NCCL or MPI in the same process still gets the host's."""
    for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", library)):
        if ALWAYS_THERE.fullmatch(name):
            continue
        copy = library.with_name("ibpma-" + name)
        shutil.copyfile(path, copy)
        output_of("patchelf", "--set-soname", copy.name, copy)
        output_of("patchelf", "--replace-needed", name, copy.name, library)
        project = name.partition(".so")[0]
        for notice in Path("/usr/share/doc").glob(project + "-dev/copyright"):
            shutil.copyfile(notice, licences / project)
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library)


def oldest_glibc(package: Path) -> str:
    needs = output_of("objdump", "-p", *package.glob("*.so*"))
    return f"2_{max(map(int, re.findall(r'GLIBC_2[.]([0-9]+)', needs)))}"


def pack(folder: Path, record: Path, wheel: Path) -> None:
    lines = [f"{record.relative_to(folder)},,\n"]
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode().rstrip("=")
        lines.append(f"{file.relative_to(folder)},sha256={digest},{file.stat().st_size}\n")
    record.write_text("".join(lines))
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*")), reverse=True):
            archive.write(file, file.relative_to(folder))


def make_wheel(destination: Path, portable: bool) -> Path:
    version = re.findall(r'PACKAGE_VERSION="(.*)"', (ROOT / "kmod/dkms.conf").read_text())[0]
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "ibpma")
        shutil.copytree(
            Path(__file__).with_name("ibpma"), package, ignore=shutil.ignore_patterns("__pycache__")
        )
        shutil.copyfile(ROOT / "build/lib" / LIBRARY, package / LIBRARY)
        about = Path(scratch, f"ibpma-{version}.dist-info")
        (about / "licenses").mkdir(parents=True)
        shutil.copyfile(ROOT / "COPYING", about / "licenses/COPYING")

        system = "linux"
        if portable:
            bundle_dependencies(package / LIBRARY, about / "licenses")
            system = "manylinux_" + oldest_glibc(package)
        tag = f"py3-none-{system}_{platform.machine()}"
        manual = (ROOT / "Documentation/python.rst").read_text("utf-8")
        (about / "METADATA").write_text(METADATA.format(version=version, manual=manual), "utf-8")
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: ibpma\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        wheel = destination / f"ibpma-{version}-{tag}.whl"
        pack(Path(scratch), about / "RECORD", wheel)
    return wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if subprocess.run(["make", "-C", ROOT, "python-library"], check=False).returncode != 0:
        sys.exit(
            "ibpma's library did not build. Documentation/install.rst lists what a build from source needs."
        )
    return make_wheel(Path(wheel_directory), portable=False).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("ibpma has no source distribution for Python; give pip its git URL")


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]), portable=True))
