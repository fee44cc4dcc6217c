// Sizes, times and counts, as people write and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracelens {

// Bytes from 4096, 512KiB, 1.5MB or 2G, in any letter case. KB is 1000; KiB and K are 1024.
// Throws UserError, whose message starts with `option` if one is given.
uint64_t parse_size(std::string_view text, std::string_view option = {});
// Nanoseconds from 500ms, 1.5s, 2m or 1h. A bare number is seconds. Throws likewise.
uint64_t parse_duration(std::string_view text, std::string_view option = {});

std::string format_size(uint64_t bytes);            // 96 B, 1.50 KiB, 212 MiB
std::string format_duration(uint64_t nanoseconds);  // 190 ns, 1.25 ms, 2 min 5 s
std::string format_count(uint64_t count);           // 1,234,567
std::string format_count(uint64_t count, std::string_view singular, std::string_view plural = {});  // 1 call, 2 calls

}  // namespace tracelens
