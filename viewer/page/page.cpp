#include "viewer/page/page.h"

#include <initializer_list>

#include "collector/profile/conclusions.h"
#include "collector/profile/output_file.h"
#include "collector/profile/write.h"
#include "viewer/diff/matching.h"
#include "viewer/page/bundle.h"
#include "viewer/page/compress.h"
#include "viewer/query/owners.h"

namespace tracelens::page {
namespace {

// The policy makes the browser itself refuse every request. The script comes first, as the file may be cut anywhere.
constexpr std::string_view kHead = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>tracelens</title>
<script>
addEventListener("DOMContentLoaded", () => {
  if (document.getElementById("end")) return;
  document.body.innerHTML = '<p class="splash" role="alert">The page is cut off. Copy it again.</p>';
});
</script>
<style>)html";

// Shows while the browser reads the rest of the file.
constexpr std::string_view kBody = R"html(</style>
<div id="app"><div class="splash"><progress></progress><noscript>This page needs JavaScript.</noscript></div></div>
)html";

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i) bits |= uint32_t{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

// For each process, the owner of each row of its heap sites. Empty outside .NET.
void write_owners(JsonWriter& json, const profile::Profile& profile) {
  const viewer::Owners owners(profile);
  json.key("owners").array(profile.processes, [&](const profile::Process& process) {
    json.object([&] {
      if (!owners.is_dotnet(process)) return;
      json.key("owner").array(process.heap_sites.stack,
                              [&](profile::StackId stack) { json.value(static_cast<int>(owners[stack])); });
    });
  });
}

// The conclusions that take a pass over all stacks, or two profiles, are made here and not in every run.
void write(std::initializer_list<const profile::Profile*> profiles, const std::string& path,
           std::string_view figure = "") {
  std::optional<viewer::MatchingNames> matching;
  if (profiles.size() == 2) matching.emplace(*profiles.begin()[0], *profiles.begin()[1]);
  write_file(path, [&](const Sink& sink) {
    sink(kHead);
    sink(kStyles);
    sink(kBody);
    sink("<script>");
    sink(kScript);
    sink("</script>\n");
    for (const profile::Profile* profile : profiles) {
      std::string json;
      profile::write_profile(
          *profile, [&](std::string_view piece) { json += piece; },
          [&](JsonWriter& conclusions) {
            write_owners(conclusions, *profile);
            if (matching) profile::write_renamings(conclusions, "matching_names", *profile, *matching);
          });
      sink(R"(<script type="application/zlib">)");
      sink(base64(compress(json)));
      sink("</script>\n");
    }
    sink(R"(<div id="end" data-figure=")");
    sink(figure);
    sink("\"></div>\n");
  });
}

}  // namespace

void write_page(const profile::Profile& profile, const std::string& path) { write({&profile}, path); }

void write_diff_page(const profile::Profile& old_profile, const profile::Profile& new_profile, const std::string& path,
                     std::string_view figure) {
  write({&old_profile, &new_profile}, path, figure);
}

void write_empty_page(const std::string& path) { write({}, path); }

}  // namespace tracelens::page
