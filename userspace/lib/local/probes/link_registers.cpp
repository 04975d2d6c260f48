// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The registers of an mlx5 link, from the module's files. Without those, hwmon has the module's temperature.
#include "io/files.hpp"
#include "local/guarded_call.hpp"
#include "model/registers.hpp"

namespace ibpma::local {
namespace {

RegisterReply read_register(const std::string& path, size_t size) try {
    const std::string whole = io::read_file(path, 1);
    const std::string_view text = trim(whole);
    RegisterReply reply{.bytes = std::array<std::uint8_t, kRegisterBytes>()};
    for (size_t index = 0; index < std::min(size, kRegisterBytes); ++index) {
        const auto byte =
            text.size() == 2 * size ? parse_digits(text.substr(2 * index, 2), 16) : std::nullopt;
        if (!byte)
            return {.failure = "the module's file is not " + std::to_string(size) + " bytes in hexadecimal"};
        (*reply.bytes)[index] = static_cast<std::uint8_t>(*byte);
    }
    return reply;
} catch (const Error& error) {
    return {.failure = error.code() == std::errc::operation_not_supported ? std::string(kNoSuchRegister)
                       : error.code() == std::errc::no_message_available  ? std::string(kRefusedRegister)
                                                                          : error.what()};
}

/// The registers as they come in, so that one that hangs costs only itself and those after it.
class RegisterProgress {
public:
    void read_all(const std::string& folder, const Link& link) {
        for (size_t index = 0; index < kRegisters.size(); ++index) {
            RegisterReply reply =
                is_worth_asking(index, link)
                    ? read_register(folder + "/" + kRegisters[index].name, kRegisters[index].size)
                    : RegisterReply();
            const std::lock_guard lock(mutex_);
            replies_.push_back(std::move(reply));
            if (!replies_.front().bytes)
                return;
        }
    }

    Registers so_far() const {
        const std::lock_guard lock(mutex_);
        Registers registers;
        registers.fill({.failure = std::string(kStillWaiting)});
        std::ranges::copy(replies_, registers.begin());
        return registers;
    }

private:
    mutable std::mutex mutex_;
    std::vector<RegisterReply> replies_;
};

struct ModuleHeat {
    std::optional<double> celsius;
    std::optional<double> limit;
};

ModuleHeat read_hwmon(const std::string& function) {
    const std::string monitors = function + "/hwmon/";
    for (const std::string& monitor : sysfs::list_folder(monitors).names) {
        for (const std::string& name : sysfs::list_folder(monitors + monitor).names) {
            if (!name.ends_with("_label") ||
                !sysfs::read_quietly(monitors + monitor, name).starts_with("Module"))
                continue;
            // A module with no sensor reads 0.
            const auto degrees = [&](const char* what) {
                const auto milli = parse_digits(
                    sysfs::read_quietly(monitors + monitor, name.substr(0, name.find('_')) + what));
                return milli > 0U ? std::optional(static_cast<double>(*milli) / 1e3) : std::nullopt;
            };
            return {degrees("_input"), degrees("_crit")};
        }
    }
    return {};
}

class LinkRegisters final : public Probe {
public:
    explicit LinkRegisters(const PortContext& port)
        : settings_(port.settings),
          function_(port.device.folder + "/device"),
          folder_(port.folder + "/" IBPMA_REGISTERS_FOLDER) {}

    Probed read(const ProbeCall& call) override {
        call.progress.begin(IBPMA_REGISTERS_FOLDER);
        const bool served = sysfs::exists(folder_);
        if (!served && sysfs::link_name(function_ + "/driver") != "mlx5_core")
            return {};
        if (call.port->host->members.size() > 1)
            return lacking(call, "a bond has several cables, and the registers show only its first");
        if (!served)
            return without_module(call);

        const Clock::time_point begin = settings_.extras.now();
        const auto progress = std::make_shared<RegisterProgress>();
        registers_.run(settings_, call, [progress, folder = folder_, link = call.port->link] {
            progress->read_all(folder, link);
            return true;
        });
        return decode_registers(progress->so_far(), *call.port, Span::between(begin, settings_.extras.now()));
    }

private:
    static Probed lacking(const ProbeCall& call, std::string why) {
        Physical physical = *call.port->physical;
        physical.absent.push_back({"signal and cable", std::move(why)});
        return {.physical = std::move(physical)};
    }

    Probed without_module(const ProbeCall& call) {
        const std::string module = settings_.root + "/module/ibpma";
        Probed probed = lacking(
            call, !sysfs::exists(module) ? std::string(kModuleWouldAdd)
                  : sysfs::read_quietly(module, "parameters/link_registers") == "N"
                      ? "the module's link_registers parameter is off"
                      : "the module serves no registers for this port, or not in this network namespace");
        if (const auto heat =
                heat_.run(settings_, call, [function = function_] { return read_hwmon(function); });
            heat && heat->celsius) {
            probed.blocks = {{.source = Source::registers,
                              .taken = Span::between(call.now, settings_.extras.now()),
                              .gauges = {{CounterId(kCelsius), *heat->celsius}}}};
            probed.physical.edit().cable.celsius.high = heat->limit;
        }
        return probed;
    }

    const Settings& settings_;
    std::string function_;
    std::string folder_;
    GuardedCall<bool> registers_;
    GuardedCall<ModuleHeat> heat_;
};

} // namespace

std::unique_ptr<Probe> link_registers_probe(const PortContext& port) {
    if (!port.settings.link || port.device.plane_of || !is_physical_function(port.device.folder + "/device"))
        return nullptr;
    return std::make_unique<LinkRegisters>(port);
}

} // namespace ibpma::local
