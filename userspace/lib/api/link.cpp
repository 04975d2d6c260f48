// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// LinkHealth, which is a handle on the figures of JSON.
#include <ibpma/link.hpp>

#include <cmath>

#include "api/access.hpp"
#include "store/json.hpp"

namespace ibpma {

struct LinkHealth::Data {
    explicit Data(const LinkReport& report) : objects(report.figures()), json(store::json_object(report)) {}

    template <class Value>
    const Value* find(std::string_view key) const {
        const size_t dot = key.find('.');
        for (const Figure& object : objects)
            if (const auto* members = std::get_if<Figures>(&object.value);
                members && object.name == key.substr(0, dot))
                for (const Figure& member : *members)
                    if (member.name == key.substr(dot + 1))
                        return std::get_if<Value>(&member.value);
        return nullptr;
    }

    Figures objects;
    std::string json;
};

LinkHealth::LinkHealth(const Port& port)
    : data_(std::make_shared<const Data>(LinkReport(Access::record(port), nullptr))) {}

LinkHealth::LinkHealth(const Rates& rates)
    : data_(std::make_shared<const Data>(
          LinkReport(Access::interval(rates).port(), &Access::interval(rates)))) {}

std::optional<double> LinkHealth::number(std::string_view key) const noexcept {
    if (const auto* whole = data_->find<std::uint64_t>(key))
        return static_cast<double>(*whole);
    if (const auto* flag = data_->find<bool>(key))
        return *flag ? 1 : 0;
    const auto* real = data_->find<double>(key);
    return real ? std::optional(*real) : std::nullopt;
}

std::vector<std::optional<double>> LinkHealth::numbers(std::string_view key) const {
    std::vector<std::optional<double>> all;
    if (const auto* list = data_->find<std::vector<double>>(key))
        for (const double number : *list)
            all.push_back(std::isnan(number) ? std::nullopt : std::optional(number));
    return all;
}

std::string_view LinkHealth::text(std::string_view key) const noexcept {
    const auto* words = data_->find<std::string>(key);
    return words ? *words : std::string_view();
}

const std::string& LinkHealth::to_json() const noexcept {
    return data_->json;
}

} // namespace ibpma
