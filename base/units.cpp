#include "base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/error.h"

namespace tracelens {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

constexpr uint64_t kKilo = 1000;
constexpr uint64_t kSecond = kKilo * kKilo * kKilo;

// clang-format off
constexpr auto kSizeUnits = std::to_array<Unit>({
    {"", 1}, {"b", 1},
    {"k", 1ULL << 10}, {"ki", 1ULL << 10}, {"kib", 1ULL << 10}, {"kb", 1'000},
    {"m", 1ULL << 20}, {"mi", 1ULL << 20}, {"mib", 1ULL << 20}, {"mb", 1'000'000},
    {"g", 1ULL << 30}, {"gi", 1ULL << 30}, {"gib", 1ULL << 30}, {"gb", 1'000'000'000},
    {"t", 1ULL << 40}, {"ti", 1ULL << 40}, {"tib", 1ULL << 40}, {"tb", 1'000'000'000'000}});
constexpr auto kTimeUnits = std::to_array<Unit>({
    {"ns", 1}, {"us", kKilo}, {"ms", kKilo * kKilo}, {"", kSecond}, {"s", kSecond},
    {"m", 60 * kSecond}, {"min", 60 * kSecond}, {"h", 3600 * kSecond}});
// clang-format on

// In integers, as a double would turn 1.1KB into 1100.0000000000002 and a limit must be exact.
std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr size_t kMostDigits = 24;  // Times any factor, this fits in 128 bits.
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto points = static_cast<size_t>(std::ranges::count(number, '.'));
  if (points > 1 || number.size() == points || number.size() > kMostDigits) return std::nullopt;

  std::string name(text.substr(number.size()));
  if (name.starts_with(' ')) name.erase(0, 1);
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end()) return std::nullopt;

  __uint128_t digits = 0;
  __uint128_t scale = 1;
  bool in_fraction = false;
  for (const char digit : number) {
    if (digit == '.') {
      in_fraction = true;
      continue;
    }
    digits = digits * 10 + static_cast<unsigned>(digit - '0');
    if (in_fraction) scale *= 10;
  }
  const __uint128_t value = digits * unit->factor / scale;
  // "1.000" may mean a thousand, and no fraction of the smallest unit exists.
  if (value > UINT64_MAX || (in_fraction && unit->factor == 1)) return std::nullopt;
  return static_cast<uint64_t>(value);
}

[[noreturn]] void refuse(std::string_view option, std::string_view text, std::string_view why) {
  throw UserError(fmt::format("{}{}'{}' is not {}.", option, option.empty() ? "" : ": ", text, why));
}

// Three significant digits, in the first unit that needs no more.
std::string format_scaled(uint64_t amount, double step, std::span<const std::string_view> units) {
  auto value = static_cast<double>(amount);
  size_t unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.size(); ++unit) value /= step;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

uint64_t parse_size(std::string_view text, std::string_view option) {
  if (const auto bytes = parse_quantity(text, kSizeUnits)) return *bytes;
  refuse(option, text, "a size. Write it like 4096, 512KiB or 1.5MB");
}

uint64_t parse_duration(std::string_view text, std::string_view option) {
  if (const auto nanoseconds = parse_quantity(text, kTimeUnits)) return *nanoseconds;
  refuse(option, text, "a time. Write it like 500ms, 1.5s or 2m");
}

std::string format_size(uint64_t bytes) {
  constexpr auto kNames = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  return format_scaled(bytes, 1024, kNames);
}

std::string format_duration(uint64_t nanoseconds) {
  constexpr auto kNames = std::to_array<std::string_view>({"ns", "us", "ms", "s"});
  const uint64_t seconds = nanoseconds / kSecond;
  if (seconds >= 3600) return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
  if (seconds >= 100) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return format_scaled(nanoseconds, 1000, kNames);
}

std::string format_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string format_count(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return fmt::format("{} {}{}", format_count(count), plural.empty() ? singular : plural, plural.empty() ? "s" : "");
}

}  // namespace tracelens
