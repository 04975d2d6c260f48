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

TEST(Headers, TheLibraryExportsWhatTheyDeclareAndNothingOfItsInside) {
    const std::string exported =
        "nm -DC --defined-only --without-symbol-versions $(dirname " IBPMA_PROGRAM ")/../lib/libibpma.so.1";
    EXPECT_EQ(
        output_of(exported + " | grep -oP ' ibpma_\\w+$' | tr -d ' ' | sort"),
        output_of("grep -oP 'ibpma_\\w+(?=\\()' " IBPMA_ROOT "/userspace/include/ibpma/ibpma.h | sort -u"));
    EXPECT_EQ(
        output_of(
            exported +
            " | grep -oP '^\\S+ . ([a-z ]+ for )?\\K(?!ibpma_)(ibpma::)?\\w+' | LC_ALL=C sort -u | xargs"),
        "IBPMA_1 ibpma::Check ibpma::Error ibpma::Fabric ibpma::Job ibpma::LinkHealth ibpma::Port "
        "ibpma::Rates ibpma::Reader "
        "ibpma::Snapshot ibpma::rates ibpma::sum ibpma::to_string\n");
    const std::string functions =
        R"( | awk '$4 $5 $6 == "FUNCGLOBALDEFAULT" && $7 != "UND" { print $8 }' | cut -d@ -f1 | sort -u)";
    const std::string library = "readelf -sW $(dirname " IBPMA_PROGRAM ")/../lib/libibpma";
    const std::string of_archive = output_of(library + ".a" + functions);
    EXPECT_THAT(of_archive, HasSubstr("_ZNKR5ibpma8Snapshot6errorsEv"));
    EXPECT_EQ(output_of(library + ".so.1" + functions), of_archive);
}

TEST(Startup, OnlyServeLoadsTheHttpLibrary) {
    const Outcome outcome = run("LD_DEBUG=libs " IBPMA_PROGRAM " --json --sysfs-root /tmp");
    EXPECT_THAT(outcome.err, HasSubstr("libutf8proc"));
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("microhttpd")));
}

} // namespace
} // namespace ibpma::test
