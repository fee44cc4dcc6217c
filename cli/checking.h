// What `check` and `run --check` have in common.
#pragma once

#include <cstdio>

#include "cli/viewing.h"
#include "viewer/check/verdict.h"

namespace tracelens::cli {

// As typed.
struct CheckOptions {
  std::string max_leaked;
  std::string max_peak;
  std::string max_rss;
  int64_t max_allocations = -1;
  int64_t max_bad_frees = -1;
  std::string owners;
  std::vector<std::string> suppression_files;
  bool json = false;
  std::string junit;
  ViewOptions view;

  // Adds the options to a command, and returns them.
  std::vector<Option> declare(Command& command);
};

class Check {
 public:
  // Reads the suppression files. Throws UserError for a bad option, so that no program is run in vain.
  explicit Check(const CheckOptions& options);

  // Returns the exit status, 0 or 1. Throws UserError if there is no verdict, after writing the JSON and the XML.
  int run(const std::string& profile_path, std::FILE* text_stream) const;

 private:
  const CheckOptions& options_;
  std::vector<viewer::Limit> limits_;
  viewer::OwnerSet owners_;
  viewer::Narrowing narrowing_;
  std::vector<viewer::Suppression> suppressions_;
};

}  // namespace tracelens::cli
