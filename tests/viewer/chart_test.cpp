#include "viewer/top/chart.h"

#include <gmock/gmock.h>

namespace tracelens::viewer {
namespace {

TEST(Chart, TheHighestIsNeverBelowThePresent) {
  profile::LiveSummary summary;
  summary.process.live_bytes = 1024;
  summary.process.rss_bytes = 8192;
  const std::vector<profile::TimePoint> points{{0, 2048, 4096}, {1'000'000, 1024, 8192}};
  const std::vector<Line> lines = draw_charts(summary, points, {80, 2});
  EXPECT_THAT(lines[1][0].text, testing::HasSubstr("2.00 KiB"));
  EXPECT_THAT(lines[3][0].text, testing::HasSubstr("8.00 KiB"));
}

}  // namespace
}  // namespace tracelens::viewer
