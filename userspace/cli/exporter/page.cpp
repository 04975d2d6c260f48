// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/page.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

namespace ibpma::cli {

const std::string& Page::gzipped() const {
    std::call_once(compressed_, [&] {
        constexpr int gzip_header = 16;
        // A line repeats the one before it, so a small window packs as well as a large one.
        constexpr int window_bits = 12;
        constexpr int memory_level = 5;
        z_stream stream{};
        if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits + gzip_header, memory_level,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
        const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
        stream.next_in = reinterpret_cast<const Bytef*>(text_.data());
        stream.avail_in = static_cast<uInt>(text_.size());
        std::string packed;
        for (int status = Z_OK; status == Z_OK;) {
            std::array<char, 16384> block;
            stream.next_out = reinterpret_cast<Bytef*>(block.data());
            stream.avail_out = block.size();
            status = deflate(&stream, Z_FINISH);
            packed.append(block.data(), block.size() - stream.avail_out);
        }
        gzipped_ = std::move(packed);
    });
    return gzipped_;
}

} // namespace ibpma::cli
