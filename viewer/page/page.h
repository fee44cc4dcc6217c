// The web page: one HTML file that holds its script, its styles and its profiles. Failures are UserErrors.
#pragma once

#include <string>
#include <string_view>

#include "collector/profile/profile.h"

namespace tracelens::page {

void write_page(const profile::Profile& profile, const std::string& path);

// `figure` is the name of the measure that the page opens with, or empty for the usual one.
void write_diff_page(const profile::Profile& old_profile, const profile::Profile& new_profile, const std::string& path,
                     std::string_view figure = "");

// The page with no profile in it, which takes a dropped one.
void write_empty_page(const std::string& path);

}  // namespace tracelens::page
