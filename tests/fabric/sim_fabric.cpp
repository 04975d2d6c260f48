// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/sim_fabric.hpp"

#include <stdexcept>

namespace ibpma::test {

SimFabric::SimFabric(unsigned hosts, unsigned radix) {
    output_of(script("start") + " " + std::to_string(hosts) + " " + std::to_string(radix));
}

SimFabric::SimFabric(const std::string& topology) {
    write_file(state_.path() / "given", topology);
    output_of(script("start") + " '" + (state_.path() / "given").string() + "'");
}

SimFabric::~SimFabric() {
    test::run(script("stop"));
}

std::string SimFabric::script(const std::string& action) const {
    return "'" IBPMA_ROOT "/tests/fabric/ibsim.sh' " + action + " '" + state_.path().string() + "'";
}

std::string SimFabric::command(const std::string& program_and_arguments) const {
    return "exec " + script("run") + " " + program_and_arguments;
}

std::filesystem::path SimFabric::folder() const {
    return state_.path() / "cwd";
}

Outcome SimFabric::run(const std::string& program_and_arguments) const {
    Outcome outcome = test::run(command(program_and_arguments));
    std::string rest;
    for (const std::string& line : lines_of(outcome.err))
        if (line.find("sim_connect: attached as client") == std::string::npos)
            rest += line + "\n";
    outcome.err = rest;
    return outcome;
}

Outcome SimFabric::ibpma(const std::string& arguments) const {
    return run("'" IBPMA_PROGRAM "' " + arguments);
}

std::string SimFabric::console(const std::string& line) const {
    return output_of(script("console") + " '" + line + "'");
}

void SimFabric::set(const std::string& node, unsigned port,
                    const std::map<std::string, std::uint64_t>& values) const {
    const std::string command = "PerformanceSet \"" + node + "\"[" + std::to_string(port) + "] ";
    std::string lines;
    for (const auto& [name, value] : values)
        lines += command + name + "=" + std::to_string(value) + "\n";
    const std::string replies = console(lines);
    size_t confirmed = 0;
    for (const std::string& line : lines_of(replies))
        confirmed += line.find("has been set to") != std::string::npos ? 1 : 0;
    if (confirmed != values.size())
        throw std::runtime_error("ibsim did not take:\n" + lines + replies);
}

void SimFabric::silence(const std::string& node, unsigned attribute) const {
    console("Error \"" + node + "\" 100 " + (attribute != 0 ? std::to_string(attribute) : ""));
}

std::unique_ptr<Process> SimFabric::manage(const std::string& host, const std::string& state,
                                           const std::string& options) const {
    const std::string on_host = "export SIM_HOST=" + host + "; ";
    auto manager = std::make_unique<Process>(on_host + "exec " + script("manage") + " " + options);
    if (!eventually(
            [&] { return test::run(on_host + command("sminfo -D 0")).out.find(state) != std::string::npos; }))
        throw std::runtime_error("opensm on " + host + " is not " + state);
    return manager;
}

void SimFabric::revive(const std::string& node) const {
    console("Error \"" + node + "\" 0");
}

} // namespace ibpma::test
