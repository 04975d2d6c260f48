// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma serve beside node_exporter with only its InfiniBand collector, on one tree of 64 devices.
#include <cstdio>

#include "bench/timing.hpp"
#include "support/exporter.hpp"
#include "support/link_firmware.hpp"
#include "support/sysfs_tree.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

void add_device(const SysfsTree& tree, int number) {
    const std::string device = "mlx5_" + std::to_string(number);
    tree.add_stock_port(device);
    tree.write(device + "/board_id", "MT_0000000010");
    tree.write(device + "/fw_ver", "16.35.2000");
    tree.write(device + "/hca_type", "MT4119");
    tree.write(device + "/ports/1/counters",
               {{"port_rcv_data", 50'000'000'000}, {"port_rcv_packets", 48'828'125}});
}

double status_mib(pid_t pid, const std::string& field) {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
    return std::stod(status.substr(status.find(field) + field.size())) / 1024;
}

pid_t reader_of(const Exporter& exporter) {
    const std::string pid = std::to_string(exporter.process.pid());
    return std::stoi(read_file("/proc/" + pid + "/task/" + pid + "/children"));
}

/// The exporter is two processes. They share their code, but the waiting parent's own memory counts too.
double resident_mib(const Exporter& exporter) {
    return status_mib(reader_of(exporter), "VmRSS:") + status_mib(exporter.process.pid(), "RssAnon:");
}

long descriptors(pid_t pid) {
    return std::distance(fs::directory_iterator("/proc/" + std::to_string(pid) + "/fd"), {});
}

long infiniband_series(int port) {
    const auto lines = lines_of(http(port, "GET", "/metrics").body);
    return std::ranges::count_if(
        lines, [](const std::string& line) { return line.starts_with("node_infiniband_"); });
}

void compare(const SysfsTree& tree, const Exporter& ours, const std::string& node_exporter) {
    const int port = free_port();
    const Process theirs("exec " + node_exporter +
                         " --collector.disable-defaults --collector.infiniband "
                         "--web.disable-exporter-metrics --path.sysfs=" +
                         tree.root() + " --web.listen-address=127.0.0.1:" + std::to_string(port));
    eventually([&] { return theirs.err().find("Listening on") != std::string::npos; });
    if (infiniband_series(port) != infiniband_series(ours.port))
        throw std::runtime_error("the exporters do not give the same node_infiniband series");

    std::printf("64 devices, %ld node_infiniband series from each; medians of 300 scrapes in turn\n",
                infiniband_series(port));
    for (const char* headers : {"", "Accept-Encoding: gzip\r\n"}) {
        std::vector<double> their_times;
        std::vector<double> our_times;
        for (int round = 0; round < 300; ++round) {
            their_times.push_back(milliseconds_of([&] { http(port, "GET", "/metrics", headers); }));
            our_times.push_back(milliseconds_of([&] { ours.scrape(headers); }));
        }
        std::printf("%-6s node_exporter %6.2f ms   ibpma %5.2f ms   %.1f times as fast\n",
                    *headers != 0 ? "gzip" : "plain", median(their_times), median(our_times),
                    median(their_times) / median(our_times));
    }
    std::printf("memory node_exporter %6.1f MiB  ibpma %5.1f MiB  %.2f of it\n",
                status_mib(theirs.pid(), "VmRSS:"), resident_mib(ours),
                resident_mib(ours) / status_mib(theirs.pid(), "VmRSS:"));
}

/// Health checks run under short timeouts, so a check is timed beside a plain reading of the same ports.
void time_check() {
    const SysfsTree tree;
    for (int device = 0; device < 8; ++device) {
        add_device(tree, device);
        LinkFirmware().serve(tree.path("mlx5_" + std::to_string(device) + "/ports/1"));
    }
    const std::string program = "exec " IBPMA_PROGRAM " --sysfs-root " + tree.root();
    write_file(tree.root() + "/before", output_of(program + " --link --json"));
    std::printf("\n8 ports, with the start of the process; medians of 51 runs\n");
    for (const std::string& words : {std::string("--json"), "check --since " + tree.root() + "/before",
                                     "check --state " + tree.root() + "/state"}) {
        const std::string line = (program + " ").append(words) + " >/dev/null";
        std::vector<double> times(51);
        for (double& time : times)
            time = milliseconds_of([&] {
                if (std::system(line.c_str()) != 0)
                    throw std::runtime_error("failed: " + line);
            });
        std::printf("%-14s %5.1f ms\n", words.substr(0, 13).c_str(), median(times));
    }
}

void endure(const SysfsTree& tree, const Exporter& ours) {
    std::printf("\nOne device replaced by a new one every 10 scrapes:\n");
    for (int scrape = 1, oldest = 0; scrape <= 10000; ++scrape) {
        if (scrape % 10 == 1) {
            fs::remove_all(tree.path("mlx5_" + std::to_string(oldest)));
            add_device(tree, 64 + oldest++);
        }
        if (ours.scrape().find("\nibpma_devices 64\n") == std::string::npos)
            throw std::runtime_error("a scrape missed a device");
        if (scrape == 100 || scrape % 2500 == 0)
            std::printf("%6d scrapes  %5.2f MiB  %ld descriptors\n", scrape, resident_mib(ours),
                        descriptors(reader_of(ours)));
    }
}

} // namespace
} // namespace ibpma::test

int main(int argc, char** argv) try {
    using namespace ibpma::test;
    if (argc != 2)
        throw std::runtime_error("usage: bench_scrape NODE_EXPORTER");
    const SysfsTree tree;
    for (int device = 0; device < 64; ++device)
        add_device(tree, device);
    const Exporter ours(IBPMA_PROGRAM " serve --sysfs-root " + tree.root());
    compare(tree, ours, argv[1]);
    endure(tree, ours);
    time_check();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
