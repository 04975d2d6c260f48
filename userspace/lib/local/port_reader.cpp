// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/port_reader.hpp"

#include <algorithm>

#include "model/link.hpp"

namespace ibpma::local {
namespace {

/// Keeps a driver's counter from hiding a PMA counter of the same name.
void order_and_rename(std::vector<Counter>& counters) {
    const auto is_pma = [](const Counter& counter) { return !from_driver(counter.source); };
    if (!std::ranges::is_partitioned(counters, is_pma))
        std::stable_partition(counters.begin(), counters.end(), is_pma);
    const auto drivers = std::ranges::partition_point(counters, is_pma);
    for (auto counter = drivers; counter != counters.end(); ++counter)
        if (std::ranges::find(counters.begin(), drivers, counter->name, &Counter::name) != drivers)
            counter->name.insert(0, "driver_");
}

} // namespace

PortReader::PortReader(const Settings& settings, const Device& device, unsigned port)
    : settings_(&settings),
      device_(&device),
      port_(port),
      folder_(device.folder + "/ports/" + std::to_string(port)),
      link_(device, port, folder_),
      netlink_(settings.counters),
      hw_(folder_),
      stock_(folder_),
      mad_(settings, device, port, folder_),
      lifespan_(folder_, "hw_counters/lifespan", sysfs::File::Kind::attribute) {}

void PortReader::refresh(bool host_changed, bool watch_folders) {
    if (!host_changed && !(watch_folders && folders_.changed()))
        return;
    folders_.clear();
    folders_.add(folder_);
    link_.reopen();
    lifespan_.reopen();
    hw_.list(folders_);
    stock_.list(folders_, settings_->counters);
    module_inode_ = sysfs::identify(settings_->root + "/module/ibpma").inode;
    planned_ = false;
}

bool PortReader::counts_flits() const {
    const auto is_hfi1s = [](const std::string& name) {
        return name == "RxWords" || name == "TxWords" || name.starts_with("TxFlitVL");
    };
    return device_->protocol == "opa" || std::ranges::any_of(hw_.listing().names, is_hfi1s) ||
           std::ranges::any_of(netlink_.names(), is_hfi1s) ||
           sysfs::identify(device_->folder + "/hw_counters/DcRcvFlits").inode != 0 ||
           sysfs::link_name(device_->folder + "/device/driver") == "hfi1";
}

void PortReader::read_counters(const Attempt& attempt, Span netlink_span, PortRecord& record) {
    const bool use_files = settings_->may_use(Route::sysfs);
    const bool use_stock = use_files && !has_module();
    const auto timed = [&](auto read) {
        const Clock::time_point begin = settings_->extras.now();
        read();
        return Span{begin, settings_->extras.now()};
    };

    Span span = netlink_span;
    if (use_files && (hw_.reads_any() || netlink_.names().empty())) {
        const Span hw_span = timed([&] { hw_.read(attempt, record); });
        if (netlink_.names().empty() || (hw_.reads_module() && !netlink_.has_module()))
            span = hw_span;
    }
    if (use_stock) {
        const Span stock_span = timed([&] { stock_.read_traffic(attempt, record); });
        stock_.read_rest(attempt, record);
        if (stock_.has_pma())
            span = stock_span;
    } else {
        stock_.copy_legacy(record);
    }
    record.taken_width = span.end - span.begin;
    record.taken = span.begin + record.taken_width / 2;

    const bool module_in_reach = use_files ? has_module() : netlink_.has_module();
    record.traffic_from_driver = !module_in_reach && !(use_stock && stock_.has_pma());
}

void PortReader::read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply,
                      Span netlink_span, PortRecord& record) {
    if (netlink_.names_changed() || !planned_) {
        hw_.plan(settings_->counters, netlink_.names());
        flits_ = counts_flits();
        planned_ = true;
    }
    record.data_unit = flits_ ? 8 : 4;
    // A reloaded module starts its totals anew, under the same names. One that netlink shows cannot be
    // unloaded.
    if (hw_.reads_module() && !netlink_.has_module())
        record.instance.back() = module_inode_;

    const size_t earlier_errors = attempt.errors.size();
    read_counters(attempt, netlink_span, record);
    const bool files_stand_in = settings_->may_use(Route::sysfs) && hw_.reads_any();
    if (!netlink_.failure().empty() && !files_stand_in)
        attempt.errors.push_back({"netlink", netlink_.failure()});
    record.unreadable = record.counters.empty() && attempt.errors.size() > earlier_errors;
    order_and_rename(record.counters);

    if (hw_.reads_any() || settings_->counters.all())
        if (const auto lifespan = lifespan_.read(attempt, sysfs::parse_counter);
            lifespan && *lifespan <= INT32_MAX)
            record.lifespan = std::chrono::milliseconds(*lifespan);
    link_.read(attempt, reply, record);
}

bool PortReader::read_by_mad(const Attempt& attempt, Clock::time_point deadline, PortRecord& record) {
    const size_t had = record.counters.size();
    mad_.read(attempt, deadline, record);
    if (record.counters.size() != had)
        order_and_rename(record.counters);
    return !mad_.lagged();
}

void PortReader::explain(const std::string& netlink_failure, PortRecord& record) const {
    const std::string not_chosen = "not tried, since another source was chosen";
    const bool use_files = settings_->may_use(Route::sysfs);
    const std::string no_module =
        module_inode_ == 0 ? "the ibpma module is not loaded" : "the ibpma module does not serve this port";

    std::string not_by_netlink = no_module;
    if (!settings_->may_use(Route::netlink))
        not_by_netlink = not_chosen;
    else if (!device_->index)
        not_by_netlink =
            netlink_failure.empty() ? "netlink does not list this device" : "netlink: " + netlink_failure;
    else if (!netlink_.failure().empty())
        not_by_netlink = "netlink: " + netlink_.failure();
    else if (hw_.has_module())
        not_by_netlink = "the device was registered before the module was loaded";

    const std::string no_counters =
        stock_.has_plain()
            ? (stock_.has_pma() ? "its files cannot be read" : "its files say that there is no PMA")
            : "the port has no counters/ folder";
    const std::array<std::pair<Source, std::string>, 4> reasons{{
        {Source::module_netlink, not_by_netlink},
        {Source::module_sysfs, !use_files         ? not_chosen
                               : hw_.has_module() ? "its files cannot be read"
                                                  : no_module},
        {Source::counters_ext, !use_files              ? not_chosen
                               : stock_.has_extended() ? "its files give nothing"
                                                       : "only some vendor kernels have this folder"},
        {Source::counters, use_files ? no_counters : not_chosen},
    }};
    const Source used = best_source(record).value_or(Source::driver_sysfs);
    for (const auto& [source, reason] : reasons)
        if (source < used)
            record.passed_over.push_back({std::string(to_string(source)), reason});
    if (!mad_.failure().empty())
        record.passed_over.push_back({std::string(to_string(Source::mad)), mad_.failure()});
}

} // namespace ibpma::local
