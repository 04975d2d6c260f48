# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Commands and flags come from --help, so they are always those of the installed program.

_ibpma() {
    local program=$1 current=$2 previous=$3 commands command=show word choices folder root=/sys i
    commands=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\).*/\1/p')
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        [[ $word != -- ]] || return 0
        [[ $word != --sysfs-root ]] || root=${COMP_WORDS[i + 1]}
        [[ $'\n'$commands$'\n' != *$'\n'"$word"$'\n'* ]] || command=$word
    done

    if [[ $previous == --source ]]; then
        choices="auto netlink sysfs mad"
    elif [[ $current == -* ]]; then
        choices=$("$program" "$command" --help | sed -n 's/^  \(-.,\)\?\(--[a-z-]\+\).*/\2/p')
    elif [[ $previous == -* ]] && "$program" "$command" --help | grep -qE -- "^  (-.,)?$previous(,[a-z-]+)? [A-Z]"; then
        return 0
    else
        ((COMP_CWORD > 1)) || choices=$commands
        # Not through compgen, which would expand whatever a device is called.
        for folder in "$root/class/infiniband/$current"*; do
            [[ ! -e $folder ]] || COMPREPLY+=("$(printf %q "${folder##*/}")")
        done
    fi
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${choices-}" -- "$current")
}

complete -o default -F _ibpma ibpma
