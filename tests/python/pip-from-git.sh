#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# pip-from-git.sh PYTHON: installs the last commit by its git URL, in a new virtual environment outside the
# checkout, and runs the tests of measure() on it.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MAKEFLAGS MAKELEVEL
"$1" -m venv venv
venv/bin/pip install -q "git+file://$root@$(git -C "$root" rev-parse HEAD)"
venv/bin/python -IB -m unittest discover -s "$root/tests/python" -k Measuring
