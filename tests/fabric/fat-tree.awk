# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# awk -v hosts=N -v radix=PORTS -f fat-tree.awk: a non-blocking fat tree of 4xHDR links, for ibsim.
#
# It has two levels while the hosts fit, and otherwise three. Switches (leafN, aggN,
# spineN) have LIDs from 1; hostN has LID 1000 + N, or follows the switches if there are more.
# Programs attach at host0.

function ceiling(a, b) { return int((a + b - 1) / b) }

function add_switches(kind, count,    first) {
    first = switches + 1
    while (count-- > 0)
        name[++switches] = kind (named[kind]++)
    return first
}

# Joins the lowest free port of each.
function cable(a, b,    port_a, port_b) {
    port_a = ++used[a]
    port_b = ++used[b]
    far[a, port_a] = "\"" b "\"[" port_b "]"
    far[b, port_b] = "\"" a "\"[" port_a "]"
}

# Spines above `count` switches, which are `step` apart from `first` on.
function add_spines(first, count, step,    spines, spine, i) {
    spines = ceiling(count, 2)
    spine = add_switches("spine", spines)
    for (i = 0; i < count * half; i++)
        cable(name[first + int(i / half) * step], name[spine + i % spines])
}

BEGIN {
    half = radix / 2
    if (radix % 2 || radix < 4 || radix > 254 || hosts < 1 || hosts > radix ^ 3 / 4 || hosts > 25000) {
        print "fat-tree.awk: give an even radix from 4 to 254, and up to radix^3/4 or 25000 hosts" >"/dev/stderr"
        exit 2
    }
    leaves = ceiling(hosts, half)
    add_switches("leaf", leaves)
    for (i = 0; i < hosts; i++)
        cable("host" i, name[1 + int(i / half)])

    if (leaves <= radix) {
        add_spines(1, leaves, 1)
    } else {
        pods = ceiling(leaves, half)
        agg = add_switches("agg", pods * half)
        for (i = 0; i < leaves * half; i++)
            cable(name[1 + int(i / half)], name[agg + int(i / half / half) * half + i % half])
        for (plane = 0; plane < half; plane++)
            add_spines(agg + plane, pods, half)
    }

    # ibsim takes descriptions, LIDs, width and speed from the comments.
    for (i = 0; i < hosts; i++) {
        printf "caguid=0x2c903001%05x\nCa 1 \"host%d\" # \"host%d mlx5_0\"\n", 16 * i, i, i
        printf "[1] %s # lid %d lmc 0 \"\" lid 0 4xHDR\n\n", far["host" i, 1], (switches < 1000 ? 1000 : switches + 1) + i
    }
    for (i = 1; i <= switches; i++) {
        printf "switchguid=0x2c903002%05x\n", i
        printf "Switch %d \"%s\" # \"%s\" base port 0 lid %d lmc 0\n", radix, name[i], name[i], i
        for (port = 1; port <= used[name[i]]; port++)
            printf "[%d] %s # \"\" lid 0 4xHDR\n", port, far[name[i], port]
        print ""
    }
}
