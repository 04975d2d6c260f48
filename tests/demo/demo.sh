#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make demo: boots the guest and shows the module at work; on a terminal, offers ibpma top.
set -euo pipefail
cd "$(dirname "$0")/../.."

echo "Booting Linux $(ls build/kernels/6.12/lib/modules) in QEMU, with a simulated adapter..."
if [[ -t 0 && -t 1 ]]; then
    exec tests/vm/run.sh --interactive --bench 6.12 tests/demo/in-guest.sh
fi
exec tests/vm/run.sh --bench 6.12 tests/demo/in-guest.sh
