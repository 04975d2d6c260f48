# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Sourced. Lets any user ask apt about any release of Debian, through the host's mirror but with lists of its
# own under build/apt/, so that neither the host's packages nor its lists matter.

host_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# host_mirror PATTERN: where the host gets the suite whose name matches.
host_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
        awk -v suite="^($1)$" '$1 ~ suite && $2 == "main" && !found++ { print $3 }'
}

# use_suite SUITE [ARCHITECTURE]: from here on, apt-get and apt-cache see that suite, with nothing installed.
use_suite() {
    local base=${1%-backports} architecture=${2:-$(dpkg --print-architecture)} state security
    unset APT_CONFIG
    state=$(realpath -m "${BASH_SOURCE[0]%/*}/../../build/apt/$1-$architecture")
    mirror=${DEBIAN_MIRROR:-$(host_mirror "$host_suite|stable|oldstable")}
    security=$(host_mirror "($host_suite|stable|oldstable)-security")
    if [[ -z $mirror ]]; then
        echo "apt's sources name no mirror of Debian. Give one: DEBIAN_MIRROR=URL" >&2
        return 1
    fi

    mkdir -p "$state"/{lists/partial,archives/partial,none}
    {
        echo "$mirror $base"
        [[ $1 == "$base" ]] || echo "$mirror $1"
        [[ -z $security ]] || echo "$security $base-security"
    } | sed 's|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main|; p; s/^deb/deb-src/' >"$state/sources.list"
    # The host's proxy and the like apply; its hooks, pins and choice of release do not.
    apt-config dump Acquire >"$state/apt.conf"
    cat >>"$state/apt.conf" <<EOF
Dir::Etc { main "/dev/null"; parts "$state/none"; preferences "/dev/null"; preferencesparts "$state/none"; };
Dir::Etc { sourcelist "$state/sources.list"; sourceparts "$state/none"; };
Dir::State "$state";
Dir::State::status "/dev/null";
Dir::Cache "$state";
APT { Architecture "$architecture"; Architectures "$architecture"; Install-Recommends "false"; };
APT::Sandbox::User "$(id -un)";
Acquire { Languages "none"; Retries "3"; };
Debug::NoLocking "true";
EOF
    export APT_CONFIG=$state/apt.conf
    # The archive drops a package soon after its successor comes.
    if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
        apt-get -qq update --error-on=any
        touch "$state/updated"
    fi
}
