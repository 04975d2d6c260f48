// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public headers, as other compilers' settings see them.
#include "program.hpp"

namespace ibpma::test {
namespace {

Outcome compile(const std::string& header, const std::string& flags) {
    return run("echo '#include <ibpma/" + header + ">' | g++ -xc++ -I" IBPMA_ROOT "/userspace/include " +
               flags + " -");
}

TEST(Headers, AnotherLayoutOfStringsIsSentToTheCHeaderWhichTakesIt) {
    for (const std::string setting : {" -D_GLIBCXX_USE_CXX11_ABI=0", " -D_GLIBCXX_DEBUG"}) {
        const Outcome refused = compile("reader.hpp", "-std=c++20 -E -o /dev/null" + setting);
        EXPECT_EQ(refused.status, 1);
        EXPECT_THAT(refused.err, HasSubstr("#include <ibpma/ibpma.h>"));
        EXPECT_EQ(compile("ibpma.h", "-std=c++11 -Wall -Wpedantic -fsyntax-only" + setting).err, "");
    }
}

TEST(Headers, TheManualNamesEveryFunctionOfTheCHeader) {
    const auto names = [](const std::string& file) {
        return output_of("grep -oP 'ibpma_\\w+(?=\\()' " IBPMA_ROOT "/" + file + " | sort -u");
    };
    EXPECT_EQ(names("Documentation/libibpma.3.rst"), names("userspace/include/ibpma/ibpma.h"));
}

} // namespace
} // namespace ibpma::test
