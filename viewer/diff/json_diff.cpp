#include <fmt/format.h>

#include "viewer/diff/diff.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

// The objects "old", "new" and "delta", which have the same fields.
void write_change(JsonWriter& json, const Change& change, bool knows_leaks, std::string_view count_name) {
  const auto write = [&](std::string_view side, auto write_value) {
    json.key(side).object([&] {
      const auto field = [&](std::string_view name, uint64_t before, uint64_t after) {
        json.key(name);
        write_value(before, after);
      };
      for (const auto& [name, member, needs_scan] : kHeapFields) {
        if (needs_scan && !knows_leaks) continue;
        field(member == &Heap::count ? count_name : name, change.before.heap.*member, change.after.heap.*member);
      }
      field("mapped_bytes", change.before.mapped_bytes, change.after.mapped_bytes);
      field("calls", change.before.calls, change.after.calls);
    });
  };
  write("old", [&](uint64_t before, uint64_t /*after*/) { json.value(before); });
  write("new", [&](uint64_t /*before*/, uint64_t after) { json.value(after); });
  write("delta", [&](uint64_t before, uint64_t after) {
    after >= before ? json.value(after - before) : json.literal(fmt::format("-{}", before - after));
  });
}

}  // namespace

void write_json_diff(const Diff& diff, const Listing& listing, const Sink& sink) {
  const Measure by = listing.by.value_or(diff.natural_measure());
  const auto ranked = top(diff.changed_sites(), listing.json_limit(), [&](const auto& site) { return site.rank(by); });
  Change totals = diff.totals();
  std::vector<std::string> undetermined;
  if (!diff.knows_temporary()) {
    totals.before.heap.temporary = totals.after.heap.temporary = 0;
    undetermined.emplace_back("temporary");
  }
  JsonWriter json(sink);
  json.object([&] {
    json.key("old").object([&] { write_provenance(json, diff.old_query().profile()); });
    json.key("new").object([&] { write_provenance(json, diff.new_query().profile()); });
    json.field("by", by.name);
    json.key("undetermined").array(undetermined);
    json.key("totals").object([&] { write_change(json, totals, diff.knows_leaks(), "allocations"); });
    json.field("site_count", diff.changed_sites().size());
    json.key("sites").array(ranked, [&](const SiteChange* change) {
      const Profile& profile = change->query->profile();
      json.object([&] {
        json.field("function", profile[change->site.function]);
        write_change(json, *change, diff.knows_leaks(), "count");
        write_stack(json, profile, change->site.stack);
      });
    });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
