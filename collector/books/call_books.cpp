#include "collector/books/call_books.h"

#include <algorithm>

namespace tracelens::books {

void CallBooks::add(const Call& call) {
  Site& site = sites_[call.key];
  ++site.figures.count;
  site.figures.total_ns += call.duration_ns;
  site.figures.longest_ns = std::max(site.figures.longest_ns, call.duration_ns);
  if (call.record.error != 0) ++site.errors[static_cast<int>(call.record.error)];
}

void CallBooks::describe(profile::Process& process, Strings& /*strings*/) const {
  for (const auto& [key, site] : sites_) {
    profile::CallSite& described = process.call_sites.emplace_back(site.figures);
    described.key = key.describe();
    for (const auto& [error, count] : site.errors) described.errors[error_name(error)] += count;
  }
}

}  // namespace tracelens::books
