#pragma once

#include <optional>

#include "base/sink.h"
#include "viewer/query/query.h"

namespace tracelens::viewer {

// How sites are listed, in each command that lists them.
struct Listing {
  std::optional<Measure> by;
  std::optional<size_t> top;  // 0: all.
  bool full = false;
  bool colour = false;
  bool by_holders = false;  // Instead of `by`.
  bool by_managed = false;  // Likewise.
  bool source = false;
  std::vector<std::string> source_folders;

  size_t text_limit() const { return top.value_or(by || by_holders || by_managed ? 10 : 5); }
  size_t json_limit() const { return top.value_or(20); }
};

void write_text_report(const Query& query, const Listing& listing, const Sink& sink);
void write_json_report(const Query& query, const Listing& listing, const Sink& sink);

}  // namespace tracelens::viewer
