#include "base/units.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"

namespace tracelens {
namespace {

TEST(Units, ReadsSizes) {
  EXPECT_EQ(parse_size("0"), 0);
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("512KiB"), 524'288);
  EXPECT_EQ(parse_size("512 kib"), 524'288);
  EXPECT_EQ(parse_size("1.5MB"), 1'500'000);
  EXPECT_EQ(parse_size("1.1kB"), 1100);
  EXPECT_EQ(parse_size("2G"), 2ULL << 30);
  EXPECT_EQ(parse_size("18446744073709551615"), UINT64_MAX);
  for (const char* bad : {"", "MB", "-1", "1,000", "1.000", "1e3", "0x10", "1.2.3M", ".", "5 bananas", "nan",
                          "18446744073709551616", "16777216TiB", "99999999999999999999999999999999999999999"}) {
    EXPECT_THROW(parse_size(bad), UserError) << bad;
  }
}

TEST(Units, ReadsTimes) {
  EXPECT_EQ(parse_duration("500ms"), 500'000'000);
  EXPECT_EQ(parse_duration("1.5"), 1'500'000'000);
  EXPECT_EQ(parse_duration("2m"), 120'000'000'000);
  for (const char* bad : {"", "s", "-1s", "1d", "1m30s", "9999999h"})
    EXPECT_THROW(parse_duration(bad), UserError) << bad;
}

TEST(Units, WritesThreeDigits) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536), "1.50 KiB");
  EXPECT_EQ(format_size(10'239), "10.0 KiB");
  EXPECT_EQ(format_size((1 << 20) - 1), "1.00 MiB");
  EXPECT_EQ(format_size(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(format_duration(190), "190 ns");
  EXPECT_EQ(format_duration(999'999), "1.00 ms");
  EXPECT_EQ(format_duration(125'000'000'000), "2 min 5 s");
  EXPECT_EQ(format_count(999), "999");
  EXPECT_EQ(format_count(1'234'567, "call"), "1,234,567 calls");
  EXPECT_EQ(format_count(1, "process", "processes"), "1 process");
}

TEST(Text, LeavesNothingThatATerminalObeys) {
  EXPECT_EQ(printable("größe 大 😀 a\\b"), "größe 大 😀 a\\b");
  EXPECT_EQ(printable(std::string("\x1b[2J\r\n\0\x7f", 8)), R"(\x1b[2J\x0d\n\x00\x7f)");
  EXPECT_EQ(printable("\xc2\x9b\xe2\x80\xae"), R"(\u009b\u202e)");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(printable("\x9b\xc0\x9b\xed\xa0\x80\xe2\x80"), R"(\x9b\xc0\x9b\xed\xa0\x80\xe2\x80)");
}

}  // namespace
}  // namespace tracelens
