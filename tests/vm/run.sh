#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs a command under a test kernel in QEMU, with KVM if a trial boot works with it. ib_core, ib_umad and
# ib_uverbs are loaded, and PATH, TERM, GTEST_* and IBPMA_* are passed in.
#
#   --interactive   gives the command this terminal
#   --bench         turns off slab debugging, which slows every allocation
#   --root DIR      boots that folder in place of the host's files, by its systemd if it has one
#   --timeout N     seconds; the default is 900
set -euo pipefail

here=$(dirname "$(realpath "$0")")
kernels=$(realpath -m "$here/../../build/kernels")

fail() {
    echo "run.sh: $1" >&2
    exit 125
}

usage="usage: run.sh [--interactive] [--bench] [--timeout SECONDS] [--root DIR] 6.1|6.12|7.3|debug|arm64 COMMAND..."
interactive=
checks=slub_debug=FZP
seconds=
root=
while [[ ${1-} == -* ]]; do
    case $1 in
    -i | --interactive) interactive=yes ;;
    --bench) checks= ;;
    --timeout) seconds=${2:?$usage} && shift ;;
    --root) root=$(realpath "${2:?$usage}") && shift ;;
    *) fail "$usage" ;;
    esac
    shift
done
(($# >= 2)) || fail "$usage"
kernel=$kernels/$1
[[ -f $kernel/initramfs ]] || fail "no test kernel \"$1\": make guest SERIES=$1 prepares it"
[[ -z $interactive || -t 0 ]] || fail "--interactive needs a terminal"
[[ -n $seconds ]] || { [[ -n $interactive ]] && seconds=0 || seconds=900; }
release=$(ls "$kernel/lib/modules")
command=("${@:2}")
directory=$PWD

job=$(mktemp -d "$kernels/job.XXXXXX")
qemu_pid=
trap '[[ -z $qemu_pid ]] || kill "$qemu_pid" 2>/dev/null; rm -rf "$job"' EXIT
cp "$here/guest.sh" "$job"
echo "$kernel" >"$job/kernel"
echo "$root" >"$job/root"
[[ -z $root ]] || directory=/
{
    declare -p release directory command
    for name in PATH TERM "${!GTEST_@}" "${!IBPMA_@}"; do
        [[ -z ${!name-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
    done
    echo "export LANG=C.UTF-8"
    [[ -z $interactive ]] || stty size | awk '{ print "terminal_size=\"rows " $1 " cols " $2 "\"" }'
} >"$job/settings"

machine=(-nodefaults -display none -no-reboot -smp 2 -m 2G -kernel "$kernel/boot/vmlinuz-$release")
options="loglevel=5 panic=-1 panic_on_warn=1 oops=panic mitigations=off nokaslr cryptomgr.notests"

# A /dev/kvm that opens does not always run a guest. With no root to mount, a
# kernel that does run soon panics, which ends QEMU.
find_accelerator() {
    [[ -w /dev/kvm ]] && timeout 6 "${machine[@]}" -accel kvm -cpu host -append "$options" \
        -serial "file:$job/console" </dev/null &>/dev/null && grep -q 'mount root' "$job/console" && echo kvm || echo tcg
}

if [[ $release == *-arm64 ]]; then
    machine=(qemu-system-aarch64 -machine virt -cpu neoverse-n1 "${machine[@]}")
    options+=" console=ttyAMA0"
else
    machine=(qemu-system-x86_64 "${machine[@]}")
    options+=" console=ttyS0 reboot=t tsc=reliable no_timer_check"
    [[ -s $kernels/accelerator ]] || find_accelerator >"$kernels/accelerator"
    [[ $(<"$kernels/accelerator") == kvm ]] && machine+=(-accel kvm -cpu host) || machine+=(-accel tcg)
fi

machine+=(-initrd "$kernel/initramfs" -append "$options $checks" -serial "file:$job/console"
    -virtfs "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
    -virtfs "local,path=${job//,/,,},mount_tag=job,security_model=none")

boot() {
    if [[ -n $interactive ]]; then
        timeout --foreground "$seconds" "${machine[@]}" -chardev stdio,id=user,signal=off -serial chardev:user
        return
    fi
    : >"$job/out"
    : >"$job/err"
    timeout "$seconds" "${machine[@]}" </dev/null &
    qemu_pid=$!
    tail -c +1 -s 0.1 --pid $qemu_pid -f "$job/err" >&2 &
    tail -c +1 -s 0.1 --pid $qemu_pid -f "$job/out"
    wait $!
    wait $qemu_pid
}

# While the kernel patches its own text, an emulated core may run on into a breakpoint that has already gone.
hit_stale_breakpoint() {
    [[ ${machine[*]} == *"-accel tcg"* ]] &&
        grep -A 8 -m 1 'Oops: int3' "$job/console" | grep -q 'RIP: 0010:[^[]*$' &&
        echo "run.sh: QEMU hit a stale breakpoint in the kernel's own code; starting again" >&2
}

# An emulated boot now and then dies before init. Nothing else but that breakpoint is tried twice.
for _ in 1 2 3; do
    boot && ended=0 || ended=$?
    qemu_pid=
    ((ended == 0)) || break
    [[ ! -e $job/booted ]] || hit_stale_breakpoint || break
done

fail_with_console() {
    tail -n 150 "$job/console" >&2
    fail "Linux $release: $1"
}

((ended != 124)) || fail_with_console "no result after $seconds s"
[[ -s $job/status ]] || fail_with_console "the guest stopped without a result"
read -r status taint <"$job/status"
# Our modules are out of tree and unsigned; any other taint is a fault.
if grep -m 3 -B 10 -A 40 -E 'BUG[: ]|WARNING:|Call Trace:' "$job/console" >&2; then
    fail "Linux $release: the kernel reported the fault above"
fi
((!(taint & ~(1 << 12 | 1 << 13)))) || fail_with_console "the kernel is tainted: $taint"
exit "$status"
