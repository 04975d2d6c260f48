// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Installation from source and from the packages, used from outside the checkout.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/sysfs_tree.hpp"

namespace ibpma::test {
namespace {

using testing::HasSubstr;

class Install : public testing::Test {
protected:
    std::string shell(const std::string& commands) const {
        Process process("set -e; unset MAKEFLAGS MAKELEVEL; cd " + here + "; " + commands);
        const Outcome outcome = process.wait(std::chrono::minutes(15));
        EXPECT_EQ(outcome.status, 0) << commands << "\n" << outcome.out << outcome.err;
        return outcome.out;
    }

    /// `pkg_config` is the command that finds ibpma.pc there.
    void expect_usable(const std::string& prefix, const std::string& pkg_config) const {
        const SysfsTree tree;
        tree.write("mlx5_0/ports/1/counters", {{"port_rcv_data", 10}});
        EXPECT_THAT(shell(prefix + "/bin/ibpma --json --sysfs-root " + tree.root()),
                    HasSubstr(R"("rx_bytes":40,)"));
        EXPECT_THAT(shell("man -M " + prefix + "/share/man ibpma"), HasSubstr("ibpma watch"));
        EXPECT_THAT(shell("man -M " + prefix + "/share/man libibpma"), HasSubstr("Reader"));

        // The example as it is, but for the folder that it reads.
        shell("cp -r " IBPMA_ROOT
              "/userspace/examples .; sed -i 's|Reader reader;|Reader reader({.sysfs_root = \"" +
              tree.root() + "\"});|' examples/bandwidth.cpp");
        const std::string expected = "mlx5_0/1  port_rcv_data 10 by counters  receiving 0 Gb/s\n";
        const std::string libdir = "$(" + pkg_config + " --variable=libdir ibpma)";
        EXPECT_EQ(shell("g++ -std=c++20 -c examples/bandwidth.cpp $(" + pkg_config +
                        " --cflags ibpma);"
                        "g++ bandwidth.o $(" +
                        pkg_config + " --libs ibpma); " + loader + " ./a.out"),
                  expected);
        EXPECT_EQ(shell("g++ bandwidth.o " + libdir + "/libibpma.a $(pkg-config --libs $(" + pkg_config +
                        " --print-requires-private ibpma)); ./a.out"),
                  expected);
        EXPECT_EQ(shell("cmake -S examples -B by-cmake -DCMAKE_PREFIX_PATH=" + prefix +
                        " >&2; cmake --build by-cmake >&2; by-cmake/bandwidth"),
                  expected);

        shell(
            "gcc -std=c99 -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined "
            "-fno-sanitize-recover=all"
            " -o traffic examples/traffic.c $(" +
            pkg_config + " --cflags --libs ibpma)");
        EXPECT_EQ(shell(loader + " ./traffic " + tree.root()), "mlx5_0/1  unknown: no such counter\n");
        tree.write("mlx5_0/ports/1/counters", {{"port_xmit_data", 10}});
        EXPECT_EQ(shell(loader + " ./traffic " + tree.root() + "; by-cmake/traffic " + tree.root()),
                  "mlx5_0/1  sent 0 bytes\nmlx5_0/1  sent 0 bytes\n");
    }

    TempDir folder;
    std::string here = folder.path();
    std::string loader;
};

TEST_F(Install, FromSourceUnderAnyPrefixAndOutAgain) {
    const std::string prefix = here + "/opt";
    const std::string changes = "git -C " IBPMA_ROOT " status --short --ignored";
    const std::string before = shell(changes);
    shell("make -C " IBPMA_ROOT " install PREFIX=" + prefix);
    EXPECT_EQ(shell(changes), before);
    // Nothing that is installed leads back to the checkout.
    EXPECT_EQ(shell("{ grep -rIh '' opt/lib opt/include; readelf -d opt/bin/ibpma opt/lib/libibpma.so; } |"
                    " grep -cF " IBPMA_ROOT "/ || true"),
              "0\n");
    expect_usable(prefix, "PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig pkg-config");
    EXPECT_EQ(shell("cd opt/include; g++ -std=c++20 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I."
                    " $(for h in ibpma/*; do echo \"#include <$h>\" >../../${h#*/}.cpp;"
                    " echo ../../${h#*/}.cpp; done) && ls ibpma"),
              shell("ls " IBPMA_ROOT "/userspace/include/ibpma"));
    EXPECT_EQ(shell("grep ExecStart opt/lib/systemd/system/ibpma-exporter.service"),
              "ExecStart=" + prefix + "/bin/ibpma serve --state %S/ibpma-exporter/state $ARGS\n");

    shell("touch opt/bin/other; make -C " IBPMA_ROOT " uninstall PREFIX=" + prefix);
    EXPECT_EQ(shell("find opt ! -type d -o -name '*ibpma*'"), "opt/bin/other\n");
}

TEST_F(Install, FromThePackages) {
    shell("for package in " IBPMA_ROOT
          "/build/packages/*.deb; do dpkg-deb -x $package root;"
          " dpkg-deb -e $package $(dpkg-deb -f $package Package); done");
    const std::string libdir = here + "/root/usr/lib/$(gcc -print-multiarch)";
    loader = "LD_LIBRARY_PATH=" + libdir;
    expect_usable(
        here + "/root/usr",
        "PKG_CONFIG_PATH=" + libdir + "/pkgconfig pkg-config --define-variable=prefix=" + here + "/root/usr");

    EXPECT_EQ(shell("grep ^softdep root/lib/modprobe.d/ibpma.conf; grep ^activate ibpma-dkms/triggers"),
              "softdep ib_core post: ibpma\nactivate-noawait update-initramfs\n");
    EXPECT_EQ(shell("ls root/usr/src"), "ibpma-" + shell("root/usr/bin/ibpma --version | cut -d' ' -f2"));
    EXPECT_EQ(run("cd " + here + "; grep -E 'modprobe|rmmod|insmod' ibpma*/p*").out, "");
}

} // namespace
} // namespace ibpma::test
