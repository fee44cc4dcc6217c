#include "viewer/page/page.h"

#include "collector/profile/conclusions.h"
#include "collector/profile/output_file.h"
#include "collector/profile/write.h"
#include "viewer/diff/matching.h"
#include "viewer/page/bundle.h"
#include "viewer/page/compress.h"
#include "viewer/page/page_conclusions.h"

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

struct Contents {
  std::vector<const profile::Profile*> profiles;
  bool is_diff = false;
  std::string_view figure;
  SourceChoice source;
};

void write(const Contents& contents, const std::string& path) {
  std::optional<viewer::MatchingNames> matching;
  if (contents.is_diff) matching.emplace(*contents.profiles[0], *contents.profiles[1]);
  write_file(path, [&](const Sink& sink) {
    sink(kHead);
    sink(kStyles);
    sink(kBody);
    sink("<script>");
    sink(kScript);
    sink("</script>\n");
    for (const profile::Profile* profile : contents.profiles) {
      std::string json;
      profile::write_profile(
          *profile, [&](std::string_view piece) { json += piece; },
          [&](JsonWriter& conclusions) {
            write_page_conclusions(conclusions, *profile);
            if (contents.source.is_wanted) write_sources(conclusions, *profile, contents.source.folders);
            if (matching) profile::write_renamings(conclusions, "matching_names", *profile, *matching);
          });
      sink(R"(<script type="application/zlib">)");
      sink(base64(compress(json)));
      sink("</script>\n");
    }
    sink(contents.is_diff ? R"(<div id="end" data-diff data-figure=")" : R"(<div id="end" data-figure=")");
    sink(contents.figure);
    sink("\"></div>\n");
  });
}

}  // namespace

void write_page(std::span<const profile::Profile> profiles, const SourceChoice& source, const std::string& path) {
  Contents contents{.source = source};
  for (const profile::Profile& profile : profiles) contents.profiles.push_back(&profile);
  write(contents, path);
}

void write_diff_page(const profile::Profile& old_profile, const profile::Profile& new_profile, const std::string& path,
                     std::string_view figure) {
  write({.profiles = {&old_profile, &new_profile}, .is_diff = true, .figure = figure}, path);
}

}  // namespace tracelens::page
