// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handles that are temporaries, and handles in a child of fork().
#include <sys/wait.h>
#include <unistd.h>

#include <ibpma/ibpma.hpp>

#include "api/access.hpp"
#include "host.hpp"

namespace ibpma::test {
namespace {

class Lifetime : public testing::Test {
protected:
    Lifetime() {
        for (const std::string device : {"mlx5_0", "a_name_that_is_too_long_to_be_a_short_string"}) {
            tree.add_port(device);
            tree.write(device + "/ports/1/counters", {{"port_rcv_data", 10}});
            tree.write(device + "/ports/1/counters/symbol_error", "junk");
        }
        std::filesystem::create_directory(tree.path("portless"));
    }

    Reader new_reader() const { return Reader({.sysfs_root = tree.root()}); }
    void receive(std::uint64_t words) const {
        tree.write("mlx5_0/ports/1/counters", {{"port_rcv_data", words}});
    }

    /// The wait status of a child that does the work, which is 0 if the work returns true within a minute.
    static int in_child(const std::function<bool()>& work) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(work() ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        return status;
    }

    SysfsTree tree;
};

TEST_F(Lifetime, ListsOutliveTheirTemporaries) {
    std::string seen;
    for (const auto& problem : new_reader().snapshot().errors())
        seen += problem.what + " ";
    for (const auto& problem : new_reader().snapshot().ports()[1].errors())
        seen += problem.what + " ";
    for (const auto& counter : new_reader().snapshot().port("mlx5_0", 1)->counters())
        seen += counter.name + " ";
    Reader reader = new_reader();
    for (const auto& counter : rates(reader.snapshot(), reader.snapshot()).back().port().counters())
        seen += counter.name;
    EXPECT_EQ(seen, "portless/ports counters/symbol_error port_rcv_data port_rcv_data");
}

TEST_F(Lifetime, AListIsUsedAsAVectorWas) {
    const std::vector<Problem>& errors = new_reader().snapshot().errors();
    EXPECT_EQ(errors.at(0).what, "portless/ports");
    const Snapshot snapshot = new_reader().snapshot();
    auto& port = rates(snapshot, snapshot).back().port();
    auto& counters = port.counters();
    EXPECT_EQ(std::ranges::find(port.counters(), "port_rcv_data", &Counter::name), counters.cbegin());
    EXPECT_EQ(counters.rbegin()->value, 10U);
    const auto first_of = [](const std::vector<Counter>& all) { return all.data(); };
    EXPECT_EQ(first_of(port.counters()), counters.data());
    static_assert(std::ranges::viewable_range<decltype(port.counters())>);
}

TEST_F(Lifetime, ASnapshotGoesWithItsLastHandleOrList) {
    std::optional<Snapshot> snapshot = new_reader().snapshot();
    const std::weak_ptr data = Access::data(*snapshot);
    std::optional<Rates> rate = rates(*snapshot, *snapshot).back();
    const std::string& device = rate->port().device();
    std::optional<List<Counter>> counters = snapshot->ports()[1].counters();
    const Counter& first = snapshot->ports()[1].counters()[0];
    snapshot.reset();
    EXPECT_EQ(device, "mlx5_0");
    rate.reset();
    ASSERT_FALSE(data.expired());
    EXPECT_EQ(&first, &counters->front());
    EXPECT_EQ(std::vector<Counter>(*counters), (std::vector{Counter{"port_rcv_data", 10}}));
    counters.reset();
    EXPECT_TRUE(data.expired());
}

TEST_F(Lifetime, AChildReplacesOrDestroysItsParentsReader) {
    std::optional<Reader> reader = new_reader();
    reader->snapshot();
    EXPECT_EQ(in_child([&] {
                  *reader = new_reader();
                  return reader->snapshot().ports()[1].rx_bytes() == 40U;
              }),
              0);
    EXPECT_EQ(in_child([&] {
                  reader.reset();
                  return true;
              }),
              0);
    EXPECT_EQ(reader->snapshot().ports()[1].rx_bytes(), 40U);
}

TEST_F(Lifetime, AChildAndAGrandchildUseTheParentsReaderAndItsSnapshots) {
    Reader reader = new_reader();
    const Snapshot before = reader.snapshot();
    receive(15);
    const auto measures = [&] {
        return rates(before, reader.snapshot())[1].rx_bytes() == 20U && reader.ports().size() == 2;
    };
    EXPECT_EQ(in_child([&] {
                  close_range(3, ~0U, 0); // As a daemon does.
                  return measures() && in_child(measures) == 0;
              }),
              0);
    EXPECT_TRUE(measures());
}

TEST_F(Lifetime, AChildIsToldThatItsPortHasGone) {
    Reader reader({.ports = {"mlx5_0"}, .sysfs_root = tree.root()});
    std::filesystem::remove_all(tree.path("mlx5_0"));
    EXPECT_EQ(in_child([&] {
                  const Snapshot snapshot = reader.snapshot();
                  return snapshot.ports().empty() && snapshot.errors().at(0).message.starts_with("mlx5_0");
              }),
              0);
}

} // namespace
} // namespace ibpma::test
