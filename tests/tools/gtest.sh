#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs a GoogleTest program, for which a skipped test, or none at all, is a failure too.
set -euo pipefail

log=$1.log
echo "${1##*/}"
"$@" --gtest_brief=1 | tee "$log"
if grep -qE '^\[  SKIPPED \]|^\[  PASSED  \] 0 tests' "$log"; then
    echo "A test was skipped, or none ran." >&2
    exit 1
fi
