// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/shared_reader.hpp"

#include <pthread.h>

namespace ibpma {
namespace {

/// How many forks lie between this process and the one that loaded the library. A process id would not do,
/// since a child in a new namespace can have its parent's.
std::atomic<unsigned> forks;

[[gnu::constructor]] void count_forks() {
    pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

} // namespace

struct SharedReader::Opened {
    std::unique_ptr<RecordReader> reader;
    std::mutex mutex;
    const unsigned born = forks;
    Opened* next_abandoned = nullptr;

    bool inherited() const { return born != forks; }
};

SharedReader::SharedReader(Scope scope, Open open)
    : scope_(std::move(scope)), open_(std::move(open)), opened_(new Opened{open_()}) {}

SharedReader::~SharedReader() {
    if (Opened* opened = opened_; opened->inherited())
        abandon(opened);
    else
        delete opened;
}

/// Keeps the memory reachable, so that a leak checker in the child stays quiet.
void SharedReader::abandon(Opened* inherited) {
    static std::atomic<Opened*> abandoned;
    inherited->next_abandoned = abandoned.exchange(inherited);
}

void SharedReader::use(const std::function<void(RecordReader&)>& work) {
    if (Opened* seen = opened_; seen->inherited()) {
        auto* own = new Opened;
        if (opened_.compare_exchange_strong(seen, own))
            abandon(seen);
        else
            delete own; // Another thread of this child came first.
    }
    Opened& opened = *opened_;
    const std::lock_guard lock(opened.mutex);
    if (!opened.reader)
        opened.reader = open_();
    work(*opened.reader);
}

Record SharedReader::read(const std::function<Record(RecordReader&)>& take) {
    Record record;
    try {
        use([&](RecordReader& reader) { record = take(reader); });
    } catch (const Error& error) {
        record = failed_reading(scope_, "snapshot", error);
    }
    return record;
}

} // namespace ibpma
