// The web page: one HTML file that holds its script, its styles and its profiles. Failures are UserErrors.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::page {

// Pages are shared, so they hold source code only on request.
struct SourceChoice {
  bool is_wanted = false;
  std::vector<std::string> folders;  // Where to look besides the paths in the profile.
};

// Several profiles are a series. With none, the page takes a dropped one.
void write_page(std::span<const profile::Profile> profiles, const SourceChoice& source, const std::string& path);

// `figure` is the measure that the page opens with, "holders" or "managed", or empty for the usual one.
void write_diff_page(const profile::Profile& old_profile, const profile::Profile& new_profile, const std::string& path,
                     std::string_view figure = "");

}  // namespace tracelens::page
