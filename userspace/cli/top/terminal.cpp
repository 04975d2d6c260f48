// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/terminal.hpp"

#define NCURSES_NOMACROS
#include <curses.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace ibpma::cli::top {
namespace {

struct Look {
    attr_t attributes;
    short colour;
};

// Indexed by Style. A style that must stand out does so without colour too.
constexpr std::array<Look, 7> kLooks{{{A_NORMAL, -1},
                                      {A_REVERSE, -1},
                                      {A_BOLD, -1},
                                      {A_NORMAL, COLOR_GREEN},
                                      {A_NORMAL, COLOR_CYAN},
                                      {A_BOLD, COLOR_YELLOW},
                                      {A_BOLD | A_REVERSE, COLOR_RED}}};

constexpr int kEscape = 27;

constexpr std::array<std::pair<int, Key>, 23> kKeys{{
    {KEY_UP, Key::up},         {'k', Key::up},
    {KEY_DOWN, Key::down},     {'j', Key::down},
    {KEY_PPAGE, Key::page_up}, {KEY_NPAGE, Key::page_down},
    {KEY_HOME, Key::home},     {'g', Key::home},
    {KEY_END, Key::end},       {'G', Key::end},
    {'\n', Key::detail},       {KEY_ENTER, Key::detail},
    {'d', Key::detail},        {'s', Key::sort},
    {'a', Key::scale},         {'p', Key::pause},
    {' ', Key::pause},         {'?', Key::help},
    {'h', Key::help},          {KEY_F(1), Key::help},
    {kEscape, Key::back},      {'q', Key::quit},
    {'Q', Key::quit},
}};

} // namespace

Terminal::Terminal(const sigset_t& stop) {
    std::setlocale(LC_CTYPE, "");
    unicode_ = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
    screen_ = newterm(nullptr, stdout, stdin);
    if (screen_ && tigetstr("cup") == nullptr) {
        endwin();
        delscreen(std::exchange(screen_, nullptr));
    }
    if (!screen_) {
        const char* type = std::getenv("TERM");
        throw std::runtime_error("top cannot draw on terminal type '" + std::string(type ? type : "") +
                                 "'; set TERM, or use 'ibpma watch'");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);

    const char* no_colour = std::getenv("NO_COLOR");
    colour_ = has_colors() && (!no_colour || *no_colour == '\0');
    if (colour_) {
        start_color();
        use_default_colors();
        for (size_t style = 1; style < kLooks.size(); ++style)
            init_pair(static_cast<short>(style), kLooks[style].colour, -1);
    }
    signals_ = io::UniqueFd(signalfd(-1, &stop, SFD_CLOEXEC));
}

Terminal::~Terminal() {
    endwin();
    delscreen(screen_);
}

Canvas Terminal::canvas() const {
    return {static_cast<size_t>(getmaxx(stdscr)), static_cast<size_t>(getmaxy(stdscr)), unicode_};
}

void Terminal::paint(const Screen& lines) const {
    erase();
    for (size_t row = 0; row < lines.size(); ++row) {
        move(static_cast<int>(row), 0);
        for (const Line::Piece& piece : lines[row].pieces()) {
            const auto style = static_cast<size_t>(piece.style);
            attr_set(kLooks[style].attributes, colour_ ? static_cast<short>(style) : short{0}, nullptr);
            addstr(piece.text.c_str());
        }
    }
    refresh();
}

std::optional<Key> Terminal::wait_for_key(Clock::time_point deadline) const {
    int code = getch();
    if (code == ERR) {
        std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
        poll(sources.data(), sources.size(), static_cast<int>(std::max<long>(left, 0)));
        if ((sources[0].revents & (POLLHUP | POLLERR)) != 0 || sources[1].revents != 0)
            return Key::quit;
        code = getch();
    }
    const auto* key = std::ranges::find(kKeys, code, &std::pair<int, Key>::first);
    return key == kKeys.end() ? std::nullopt : std::optional(key->second);
}

} // namespace ibpma::cli::top
