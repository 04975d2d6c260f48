#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# in-root.sh ROOT COMMAND...: run the command as the root user of that folder, with no network. Of the host it
# sees only the checkout, which it cannot change.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
exec bwrap --unshare-all --uid 0 --gid 0 --cap-add CAP_SYS_CHROOT --cap-add CAP_DAC_OVERRIDE --die-with-parent \
    --bind "$1" / --proc /proc --dev /dev --ro-bind "$checkout" "$checkout" --chdir "$checkout" \
    --clearenv --setenv PATH /usr/sbin:/usr/bin --setenv HOME /root --setenv LANG C.UTF-8 "${@:2}"
