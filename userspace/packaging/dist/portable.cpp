// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the static program has in place of the host's files and libraries.
#define NCURSES_NOMACROS
#include <curses.h>
#include <nss.h>

#include <cstdlib>
#include <string_view>

namespace {

struct Terminal {
    std::string_view name;
    const char* description;
};

constexpr Terminal kTerminals[] = {
#include "terminals.inc"
};

// Any other service in the host's nsswitch.conf is a library that was built for another libc.
[[gnu::constructor]] void resolve_names_without_plugins() {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
}

} // namespace

// The linker sends the program's call here. The host's description of a terminal comes first.
extern "C" SCREEN* __real_newterm(const char* type, FILE* out, FILE* in);
extern "C" SCREEN* __wrap_newterm(const char* type, FILE* out, FILE* in) {
    if (SCREEN* screen = __real_newterm(type, out, in))
        return screen;
    const char* name = type ? type : std::getenv("TERM");
    for (const Terminal& terminal : kTerminals) {
        if (name && terminal.name == name && setenv("TERMINFO", terminal.description, 1) == 0)
            return __real_newterm(type, out, in);
    }
    return nullptr;
}
