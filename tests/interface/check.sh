#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fails if a recorded name has gone or changed, or if a new one is not recorded yet.
set -euo pipefail
cd "$(dirname "$0")"
export LC_ALL=C

present=$(./list.sh)
gone=$(comm -23 record.txt - <<<"$present")
new=$(comm -13 record.txt - <<<"$present")
[[ -z $gone ]] || printf 'These are gone or changed, which needs a step in the changelog:\n%s\n' "$gone" >&2
[[ -z $new ]] || printf 'These are new. If they are to be supported for good, add them to record.txt:\n%s\n' "$new" >&2
[[ -z $gone$new ]]
echo "The interface is as recorded: $(wc -l <record.txt) names."
