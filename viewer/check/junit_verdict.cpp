// The JUnit XML that CI servers read: a test case for each process, named by its command line.
#include <fmt/format.h>

#include "base/text.h"
#include "viewer/check/output.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// For text that has passed through printable(), which leaves valid UTF-8 with no control characters.
std::string xml_escaped(std::string_view text) {
  // XML forbids U+FFFE and U+FFFF even as references.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kEscapes{{{"&", "&amp;"},
                                                                                   {"<", "&lt;"},
                                                                                   {">", "&gt;"},
                                                                                   {"\"", "&quot;"},
                                                                                   {"\xef\xbf\xbe", "\\ufffe"},
                                                                                   {"\xef\xbf\xbf", "\\uffff"}}};
  std::string escaped;
  while (!text.empty()) {
    const auto* found = std::find_if(kEscapes.begin(), kEscapes.end(),
                                     [&](const auto& escape) { return text.starts_with(escape.first); });
    escaped += found != kEscapes.end() ? found->second : text.substr(0, 1);
    text.remove_prefix(found != kEscapes.end() ? found->first.size() : 1);
  }
  return escaped;
}

std::string xml_attribute(std::string_view text) { return xml_escaped(printable(text)); }

// The element that says why a test case did not pass.
std::string junit_outcome(const Query& query, const ProcessVerdict& verdict, const Listing& listing) {
  if (verdict.result == Result::pass) return "";
  const Process& process = query.process(verdict.process);
  const Finding& worst = *std::ranges::find(verdict.findings, verdict.result, &Finding::result);
  if (verdict.result != Result::fail) {
    const bool is_skipped = verdict.result == Result::skipped;
    const Doubt doubt = worst.doubt.value_or(Doubt{});
    return fmt::format(R"(<{} message="{}"/>)", is_skipped ? "skipped" : "error",
                       xml_attribute(is_skipped ? doubt.reason : doubt.text()));
  }
  std::string details;
  Terminal out([&](std::string_view piece) { details += piece; }, false);
  for (const Finding& finding : verdict.findings) {
    if (finding.result != Result::fail) continue;
    out.line({describe_excess(process, finding)});
    print_culprits(query, verdict.process, finding.limit.measure, listing, out);
  }
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", worst.limit.measure.name,
                     xml_attribute(describe_excess(process, worst)), xml_escaped(details));
}

std::string junit_case(std::string_view name, uint64_t duration_ns, std::string_view outcome) {
  return fmt::format("    <testcase classname=\"tracelens\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                     xml_attribute(name), static_cast<double>(duration_ns) / 1e9, outcome);
}

}  // namespace

void write_junit_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink) {
  const auto count = [&](Result result) {
    return static_cast<size_t>(std::ranges::count(verdict.processes, result, &ProcessVerdict::result));
  };
  const std::string counts = fmt::format(R"(name="tracelens" tests="{}" failures="{}" errors="{}")",
                                         verdict.processes.size() + verdict.gaps.size(), count(Result::fail),
                                         count(Result::unknown) + verdict.gaps.size());
  sink(fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n",
                   counts, count(Result::skipped)));
  for (const Doubt& gap : verdict.gaps) {
    sink(junit_case("the profile", 0, fmt::format(R"(<error message="{}"/>)", xml_attribute(gap.text()))));
  }
  // Servers follow a case from run to run by its name, and merge cases that share one. So a name has no pid.
  std::map<std::string, size_t> uses;
  for (const ProcessVerdict& entry : verdict.processes) {
    const Process& process = query.process(entry.process);
    std::string name = process.command.empty() ? "?" : command_line(process);
    if (const size_t use = ++uses[name]; use > 1) name += fmt::format(" #{}", use);
    sink(junit_case(name, process.end_ns - std::min(process.start_ns, process.end_ns),
                    junit_outcome(query, entry, listing)));
  }
  sink("  </testsuite>\n</testsuites>\n");
}

}  // namespace tracelens::viewer
