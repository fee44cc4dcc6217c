// Whatever the reader accepts must survive a round trip and every view.
#include <cstdlib>

#include "base/error.h"
#include "collector/profile/read.h"
#include "collector/profile/write.h"
#include "viewer/check/output.h"
#include "viewer/diff/diff.h"
#include "viewer/export/export.h"
#include "viewer/report/summary.h"

namespace {

using namespace tracelens;

std::string to_json(const profile::Profile& profile) {
  std::string json;
  profile::write_profile(profile, [&](std::string_view piece) { json += piece; });
  return json;
}

void check(profile::Profile profile, const Sink& terminal) {
  const auto rules = viewer::parse_suppressions("leak:main\n{\nname\nMemcheck:Leak\n...\nfun:_ZN1a*\n}", "rules");
  viewer::ExcusedLeaks excused;
  try {
    excused =
        viewer::excuse_leaks(profile, viewer::Selection(profile, {}).processes(), rules, viewer::parse_owners(""));
  } catch (const UserError&) {
    return;  // A process's default suppressions are malformed.
  }
  const viewer::Query query(profile, {});
  const viewer::Verdict verdict =
      viewer::judge(query, {{viewer::kLeaked}, {viewer::kRss}, {viewer::kBadFrees}}, excused);
  for (const auto write : {viewer::write_text_verdict, viewer::write_json_verdict, viewer::write_junit_verdict}) {
    write(query, verdict, {}, terminal);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  profile::Profile profile;
  try {
    profile = profile::parse_profile({reinterpret_cast<const char*>(data), size}, "input");
  } catch (const UserError&) {
    return 0;
  }
  const std::string json = to_json(profile);
  if (to_json(profile::parse_profile(json, "copy")) != json) std::abort();

  const Sink discard = [](std::string_view /*text*/) {};
  const Sink terminal = [](std::string_view text) {
    if (text.find('\x1b') != std::string_view::npos) std::abort();
  };
  const viewer::Query query(profile, {});
  viewer::write_text_report(query, {}, terminal);
  viewer::write_json_report(query, {}, discard);
  terminal(viewer::run_summary(profile));
  const profile::Profile empty;
  viewer::write_text_diff(viewer::Diff(empty, profile, {}), {}, terminal);
  for (const viewer::Exporter write : {viewer::export_pprof, viewer::export_folded, viewer::export_speedscope,
                                       viewer::export_perfetto, viewer::export_rows}) {
    write(profile, {}, {}, discard);
  }
  check(std::move(profile), terminal);
  return 0;
}
