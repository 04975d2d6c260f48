// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who holds a device, on a made-up kernel and /proc.
#include <unistd.h>

#include "host.hpp"
#include "local/users.hpp"
#include "output/users.hpp"
#include "support/files.hpp"

namespace ibpma::test {
namespace {

class Holders : public testing::Test {
protected:
    Holders() {
        kernel.devices = {{.index = 4, .name = "mlx5_0"}};
        put("sys/class/infiniband_verbs/uverbs3/ibdev", "mlx5_0\n");
        std::filesystem::create_directory(root.path() / "proc");
        std::filesystem::create_symlink(std::to_string(getpid()), root.path() / "proc/self");
    }

    void put(const std::string& name, const std::string& text) const {
        std::filesystem::create_directories((root.path() / name).parent_path());
        write_file(root.path() / name, text);
    }

    void add_thread(unsigned id, unsigned process, int parent = 1) const {
        const std::string folder = "proc/" + std::to_string(id);
        put(folder + "/status", "Name:\tx\nTgid:\t" + std::to_string(process) + "\nPPid:\t" +
                                    std::to_string(parent) + "\nUid:\t0\t5\t5\t5\n");
        put(folder + "/comm", id == process ? "python\n" : "worker\n");
        put(folder + "/cgroup", "0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_1\n");
    }

    Users list(const std::vector<netlink::Resource>& contexts,
               const std::vector<netlink::Resource>& domains = {}) {
        kernel.resources = {{{4, netlink::Resources::contexts}, contexts},
                            {{4, netlink::Resources::domains}, domains}};
        return local::list_users(kernel, local::Processes(root.path()), {"mlx5_0"});
    }

    static std::vector<std::string> texts(const std::vector<User>& users) {
        std::vector<std::string> all;
        std::ranges::transform(users, std::back_inserter(all), cli::user_text);
        return all;
    }

    static constexpr const char* kPython = "python (pid 70, root, job 42)";
    static constexpr const char* kUnseen = "a process that cannot be seen from here";
    TempDir root;
    FakeNetlink kernel;
};

TEST_F(Holders, TheThreadsOfAProcessAreOneUser) {
    for (const unsigned thread : {70, 71, 72})
        add_thread(thread, 70);
    const Users users = list({{1, 71}, {2, 72}}, {{none, none, "ib_ipoib"}, {none, none, "ib_core"}});
    EXPECT_THAT(texts(users.processes), ElementsAre(kPython));
    EXPECT_EQ(cli::users_table(users),
              "DEVICE  PID  COMMAND  USER  WITHIN\nmlx5_0   70  python   root  job 42\n\n"
              "In the kernel, mlx5_0 is used by ib_ipoib.\n");
}

TEST_F(Holders, AContextWhoseThreadHasEndedIsFoundByItsDomainOrItsDescriptorOrIsMarked) {
    add_thread(70, 70);
    EXPECT_THAT(texts(list({{1}}, {{1, 70}}).processes), ElementsAre(kPython));
    EXPECT_THAT(texts(list({{1}}).processes), ElementsAre(kUnseen));
    std::filesystem::create_directory(root.path() / "proc/70/fd");
    std::filesystem::create_symlink("/dev/infiniband/uverbs3", root.path() / "proc/70/fd/5");
    EXPECT_THAT(texts(list({{1}}).processes), ElementsAre(kPython));
    EXPECT_THAT(texts(list({{1, 70}, {2}}).processes), ElementsAre(kPython, kUnseen));
}

TEST_F(Holders, TheProcOfAnotherNamespaceNamesNobody) {
    add_thread(70, 70);
    std::filesystem::remove(root.path() / "proc/self");
    EXPECT_THAT(texts(list({{1, 70}}).processes), ElementsAre(kUnseen));
}

TEST_F(Holders, AKernelThatListsNoContextsIsAFaultAndNotAnIdleDevice) {
    const Users users = local::list_users(kernel, local::Processes(root.path()), {"mlx5_0"});
    EXPECT_THAT(errors_of(users),
                ElementsAre(Problem{"mlx5_0", "netlink does not list its users: Invalid argument"}));
    EXPECT_EQ(cli::users_table(users), "");
}

TEST_F(Holders, ACommandsOwnProcessesAreNoOthersEvenOnceTheyHaveLeftIt) {
    add_thread(70, 70);
    add_thread(80, 80, getpid());
    add_thread(81, 81, 80);
    OtherUsers others;
    others.add(list({{1, 81}, {2}}), true);
    add_thread(81, 81, 1);
    others.add(list({{1, 81}}), false);
    EXPECT_FALSE(others.hold("mlx5_0"));
    for (int again = 0; again < 2; ++again)
        others.add(list({{1, 70}, {2}}), false);
    EXPECT_THAT(texts(others.all()), ElementsAre(kPython, kUnseen));
}

TEST_F(Holders, AnUnseenHolderThatStaysCountsAndAFailedListingIsNoSoleHolder) {
    OtherUsers others;
    for (int again = 0; again < 2; ++again)
        others.add(list({{2}}), true);
    others.add({.faults = {{Cause::incomplete, "users", "timed out"}}}, true);
    EXPECT_THAT(
        cli::sharing_text(others),
        testing::StartsWith(
            "Others may have held a device too: users: timed out\nmlx5_0 was also held by a process"));
}

TEST(Cgroups, GiveTheJobAndTheContainer) {
    const std::string id = "0123456789ab" + std::string(52, 'f');
    const auto of = [](const std::string& text) {
        User user;
        local::take_cgroups(user, text + "\n");
        return user.job + "," + user.container + "," + user.cgroup.substr(0, 13);
    };
    EXPECT_EQ(of("9:cpu:/\n4:freezer:/slurm/uid_1000/job_77/step_0\n0::/system.slice/slurmd.service"),
              "77,,/slurm/uid_10");
    EXPECT_EQ(of("0::/system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500/step_0"),
              "sEKNKTV3WPV500,,/system.slice");
    EXPECT_EQ(of("0::/system.slice/slurmstepd.scope/system"), ",,/system.slice");
    EXPECT_EQ(of("0::/user.slice/job_5"), ",,/user.slice/j");
    for (const std::string& path :
         {"/kubepods.slice/cri-containerd-" + id + ".scope", "/kubepods.slice/pod1/" + id,
          "/kubepods.slice/pod1.slice:cri-containerd:" + id})
        EXPECT_EQ(of("0::" + path), ",0123456789ab,/kubepods.sli") << path;
}

} // namespace
} // namespace ibpma::test
