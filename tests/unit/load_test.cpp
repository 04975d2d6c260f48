// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The reader when the host is short of something, or busy with other things.
#include <fcntl.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "host.hpp"
#include "output/metrics.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;
using Load = Host;

/// Counts what happens to the files in one folder.
class Watch {
public:
    Watch(const fs::path& folder, unsigned events) { inotify_add_watch(fd_, folder.c_str(), events); }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { close(fd_); }

    bool happened() const {
        std::array<char, 65536> events;
        return read(fd_, events.data(), events.size()) > 0;
    }

private:
    int fd_ = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
};

/// Lowers the descriptor limit for a test, and can use up what is left.
class FewDescriptors {
public:
    FewDescriptors() {
        getrlimit(RLIMIT_NOFILE, &before_);
        const rlimit few{200, before_.rlim_max};
        setrlimit(RLIMIT_NOFILE, &few);
    }
    FewDescriptors(const FewDescriptors&) = delete;
    FewDescriptors& operator=(const FewDescriptors&) = delete;
    ~FewDescriptors() {
        give_back();
        setrlimit(RLIMIT_NOFILE, &before_);
    }

    size_t use_up() {
        for (int fd = 0; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;)
            taken_.push_back(fd);
        return taken_.size();
    }

    void give_back() {
        for (const int fd : std::exchange(taken_, {}))
            close(fd);
    }

private:
    rlimit before_{};
    std::vector<int> taken_;
};

TEST_F(Load, AProgramThatTakesEveryFreeDescriptorCostsNoDevice) {
    for (int device = 0; device < 40; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    options.timeout = 60s;
    FewDescriptors descriptors;
    snapshot();
    descriptors.use_up();
    for (int sample = 0; sample < 3; ++sample)
        for (const PortRecord& read : snapshot().ports)
            EXPECT_EQ(std::pair(counters_of(read).size(), errors_of(read)),
                      std::pair(size_t{21}, std::vector<Problem>()));
}

TEST_F(Load, WithNoDescriptorAtAllADeviceIsNeitherUpNorDownAndComesStraightBack) {
    tree.add_port("mlx5_0");
    tree.write(kCounters, {{"symbol_error", 1}});
    tree.write("../../kernel/uevent_seqnum", "1");
    options.timeout = 60s;
    extras.descriptors_elsewhere = 200;
    FewDescriptors descriptors;
    snapshot();
    descriptors.use_up();
    const Record starved = snapshot();
    descriptors.give_back();
    EXPECT_THAT(errors_of(starved.ports.at(0)).at(0).message, HasSubstr("no descriptor left"));
    EXPECT_THAT(cli::host_metrics(starved, {}), testing::Not(HasSubstr("ibpma_device_up{")));
    EXPECT_THAT(counters_of(port(1ms)), ElementsAre(Counter{"symbol_error", 1, Source::counters}));
}

TEST_F(Load, OnlyAUeventThatChangesAPortOpensItsFilesAgain) {
    int events = 0;
    const auto after_uevent = [&] {
        tree.write("../../kernel/uevent_seqnum", std::to_string(++events));
        return port();
    };
    tree.write(kCounters, {{"port_rcv_data", 1}});
    tree.write("mlx5_0/device/net/ib0/dev_port", "0");
    after_uevent();
    after_uevent();
    const Watch opened(tree.path(kCounters), IN_OPEN);
    fs::rename(tree.path("mlx5_0/device/net/ib0"), tree.path("mlx5_0/device/net/ibp1"));
    EXPECT_EQ(after_uevent().host->netdev, "ibp1");
    EXPECT_FALSE(opened.happened());

    add_module({});
    after_uevent(); // This one comes while the module is still adding its files.
    tree.write(kHwCounters, {{"port_rcv_data", 2}});
    EXPECT_THAT(counters_of(after_uevent()), ElementsAre(Counter{"port_rcv_data", 2, Source::module_sysfs}));
}

TEST_F(Load, OneRefusedFileIsRetriedForThemAll) {
    const std::vector<std::string> files{"VL15_dropped", "link_downed", "symbol_error"};
    const fs::path folder = tree.path(kCounters);
    for (const std::string& file : files)
        fs::create_directories(folder / file); // It opens, and then refuses to be read.
    tree.write("../../kernel/uevent_seqnum", "1");
    port();
    for (const std::string& turn : files) {
        std::deque<Watch> watches;
        for (const std::string& file : files)
            watches.emplace_back(folder / file, IN_OPEN);
        EXPECT_EQ(errors_of(port(60s)).size(), 3U);
        for (size_t i = 0; i < files.size(); ++i)
            EXPECT_EQ(watches[i].happened(), files[i] == turn) << turn;
    }
    for (const std::string& file : {files[1], files[2]}) {
        fs::remove(folder / file);
        tree.write(kCounters, {{file, 1}});
    }
    port(60s);
    EXPECT_THAT(names(port(60s)), ElementsAre("symbol_error", "link_downed"));
}

TEST(Workers, JobsThatOnlyLackCpuBringNoMoreThreads) {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    const auto busy_until = Clock::now() + 400ms;
    const auto spin = [&] {
        while (Clock::now() < busy_until) {
        }
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
    };
    local::Workers workers;
    EXPECT_THAT(workers.run(std::vector<std::function<void()>>(7, spin), Clock::now() + 60s),
                testing::Each(local::Workers::JobState::finished));
    EXPECT_EQ(threads.size(), 1U);
}

TEST(Workers, JobsThatSleptTheLastTimeEachGetAThreadAtOnce) {
    local::Workers workers;
    const auto sleep = [] { std::this_thread::sleep_for(1ms); };
    workers.run(std::vector<std::function<void()>>(8, sleep), Clock::now() + 1h);

    // These are too short to bring more threads by keeping others waiting.
    std::mutex mutex;
    std::set<std::thread::id> threads;
    const auto note = [&] {
        std::this_thread::sleep_for(5ms);
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
    };
    EXPECT_TRUE(eventually([&] {
        threads.clear();
        workers.run(std::vector<std::function<void()>>(8, note), Clock::now() + 1h);
        return threads.size() == 8;
    }));
}

TEST(Workers, AThreadTakesLittleAddressSpace) {
    size_t stack = 0;
    const auto measure = [&] {
        pthread_attr_t attributes;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstacksize(&attributes, &stack);
        pthread_attr_destroy(&attributes);
    };
    local::Workers().run({measure}, Clock::now() + 60s);
    // The C library may reuse a larger stack, and a sanitizer adds to it.
    EXPECT_LT(stack, size_t{4} << 20);
}

} // namespace
} // namespace ibpma::test
