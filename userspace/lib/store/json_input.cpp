// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/json_input.hpp"

#include <fmt/format.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma::store {

/// RapidJSON's stream and its handler, whose names these are.
// NOLINTBEGIN(readability-identifier-naming)
class JsonInput::Reader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Reader> {
public:
    using Type = Slot::Type;

    Reader(JsonInput& json, const std::vector<Slot>& slots) : json_(json), open_{{&slots, nullptr}} {}

    // A call for each byte would be a third of the parser's work.
    [[gnu::always_inline]] char Peek() { return *next_ != '\0' ? *next_ : refill(); }
    [[gnu::always_inline]] char Take() {
        const char byte = Peek();
        next_ += byte != '\0' ? 1 : 0;
        json_.offset_ += byte != '\0' ? 1 : 0;
        return byte;
    }
    size_t Tell() const { return json_.offset_; }
    // These are needed only to compile.
    static char* PutBegin() { return nullptr; }
    static size_t PutEnd(char* /*begin*/) { return 0; }
    void Put(char /*byte*/) {}

    bool Bool(bool flag) { return take(Type::flag, flag ? "true" : ""); }
    bool RawNumber(const char* digits, size_t size, bool /*copy*/) {
        return take(Type::number, {digits, size});
    }
    bool String(const char* text, size_t size, bool /*copy*/) { return take(Type::text, {text, size}); }
    bool Key(const char* text, size_t size, bool /*copy*/) {
        open_.back().key.assign(text, size);
        return true;
    }
    bool StartObject() { return open(Type::object); }
    bool StartArray() { return open(Type::list); }
    bool EndObject(size_t members) { return EndArray(members); }
    bool EndArray(size_t items) {
        json_.list_is_empty_ = items == 0;
        const Slot* slot = open_.back().slot;
        open_.pop_back();
        return !slot || !slot->take || slot->take(open_.back().key);
    }
    // NOLINTEND(readability-identifier-naming)

    bool began() const { return open_.size() > 1; }

private:
    struct Open {
        const std::vector<Slot>* members; // Null inside what is passed over.
        const Slot* slot;
        std::string key{};
    };

    /// Gives the first of the next bytes, and ends them with the only 0.
    [[gnu::noinline]] char refill() {
        const std::span room = std::span(json_.buffer_).first(json_.buffer_.size() - 1);
        const size_t size = ended_ ? 0 : json_.input_(room);
        ended_ = size == 0;
        // Profilers leave control characters in names. As spaces, they mean nothing to the parser.
        for (char& byte : room.first(size))
            byte = static_cast<char>(std::max<unsigned char>(byte, ' '));
        json_.buffer_[size] = '\0';
        next_ = room.data();
        return *next_;
    }

    /// The slot for the value that begins now.
    const Slot* slot_for(Type type) const {
        const Slot* misfit = nullptr;
        if (const Open& holder = open_.back(); holder.members) {
            for (const Slot& slot : *holder.members) {
                if (slot.key != holder.key && slot.key != kAny)
                    continue;
                if (slot.type == type)
                    return &slot;
                misfit = misfit ? misfit : &slot;
            }
        }
        if (misfit)
            reject_value(*misfit);
        return nullptr;
    }

    [[noreturn]] void reject_value(const Slot& slot) const {
        std::vector<std::string_view> keys;
        for (const Open& level : open_)
            if (!level.key.empty())
                keys.push_back(std::string_view(level.key).substr(0, 80));
        refuse(keys.empty()       ? fmt::format("it is not {}", slot.expected)
               : keys.size() == 1 ? fmt::format("its '{}' is not {}", keys[0], slot.expected)
                                  : fmt::format("the '{}' of {} is not {}", keys.back(),
                                                keys[keys.size() - 2], slot.expected));
    }

    bool take(Type type, std::string_view text) const {
        if (const Slot* slot = slot_for(type); slot && !slot->take(text))
            reject_value(*slot);
        return true;
    }

    bool open(Type type) {
        constexpr size_t max_depth = 1000;
        if (open_.size() > max_depth)
            refuse(fmt::format("it is nested over {} deep", max_depth));
        const Slot* slot = slot_for(type);
        open_.push_back({slot ? &slot->members : nullptr, slot});
        return true;
    }

    JsonInput& json_;
    std::vector<Open> open_;
    const char* next_ = "";
    bool ended_ = false;
};

void JsonInput::read(const std::vector<Slot>& slots) {
    Reader reader(*this, slots);
    for (const char byte : std::string_view("\xef\xbb\xbf"))
        if (reader.Peek() == byte)
            reader.Take();
    const rapidjson::ParseResult result =
        rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag>(
            reader, reader);
    if (result.Code() == rapidjson::kParseErrorDocumentEmpty)
        refuse("it is empty");
    if (result.Code() == rapidjson::kParseErrorDocumentRootNotSingular)
        refuse("it goes on after its first JSON value; if it holds several, keep one, as with 'tail -n 1'");
    if (result.IsError() && !reader.began())
        refuse(fmt::format("it is not {}", slots.front().expected));
    if (result.IsError())
        refuse(fmt::format("it is {}, at byte {}", reader.Peek() == '\0' ? "cut short" : "not JSON",
                           result.Offset()));
}

} // namespace ibpma::store
