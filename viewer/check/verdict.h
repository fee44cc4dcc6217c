// The decision of `check`: each limit, in each process.
#pragma once

#include "viewer/check/excused_leaks.h"
#include "viewer/query/query.h"

namespace tracelens::viewer {

// The figures that can be limited, besides the heap's.
inline constexpr Measure kRss{"rss", "Peak RSS", nullptr, true};
inline constexpr Measure kBadFrees{"bad_frees", "Bad frees", nullptr, false};

struct Limit {
  Measure measure;
  uint64_t most = 0;
  // The user did not set it, so it fails on what was seen and asks for nothing that was not.
  bool is_implied = false;
};

// From the best to the worst. A known excess outweighs what is unknown.
enum class Result : uint8_t { pass, skipped, unknown, fail };
inline constexpr std::array kResultNames{"pass", "skipped", "unknown", "fail"};

// Why there is no verdict, and what to do about it.
struct Doubt {
  std::string code;
  std::string reason;
  std::string advice;

  std::string text() const;
};

struct Finding {
  Limit limit;
  Result result = Result::pass;
  uint64_t amount = 0;  // With a doubt, only what was seen.
  std::optional<Doubt> doubt;
};

struct ProcessVerdict {
  uint32_t process = 0;
  Result result = Result::pass;
  std::vector<Finding> findings;
};

struct Verdict {
  Result result = Result::pass;  // Never `skipped`.
  std::vector<Limit> limits;
  std::vector<ProcessVerdict> processes;
  std::vector<Doubt> gaps;  // Of the profile as a whole.
  ExcusedLeaks excused;

  int exit_status() const { return result == Result::fail ? 1 : result == Result::unknown ? 2 : 0; }
  // The gaps, then the first doubt of each process that has one. Those of skipped processes do not count.
  std::vector<Doubt> doubts() const;
};

// For a profile from which the excused leaks have been taken.
Verdict judge(const Query& query, const std::vector<Limit>& limits, ExcusedLeaks excused);

// The command and the pid. In a test suite the arguments are the test's name.
std::string name_with_arguments(const Process& process);

}  // namespace tracelens::viewer
