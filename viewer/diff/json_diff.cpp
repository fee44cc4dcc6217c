#include "viewer/diff/diff.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

Json amounts_json(const Amounts& amounts, LeakDetail leaks, std::string_view count_name) {
  Json object = heap_json(amounts.heap, leaks, count_name);
  object["mapped_bytes"] = amounts.mapped_bytes;
  object["calls"] = amounts.calls;
  return object;
}

// The objects "old", "new" and "delta", which have the same members.
Json change_json(const Change& change, LeakDetail leaks, std::string_view count_name) {
  const Json before = amounts_json(change.before, leaks, count_name);
  const Json after = amounts_json(change.after, leaks, count_name);
  Json delta;
  for (const auto& member : after.items()) {
    const uint64_t from = before[member.key()];
    const uint64_t to = member.value();
    const auto fall = static_cast<int64_t>(std::min<uint64_t>(from - to, INT64_MAX));
    delta[member.key()] = to >= from ? Json(to - from) : Json(-fall);
  }
  return {{"old", before}, {"new", after}, {"delta", delta}};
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
  StackWriter old_stacks(diff.old_query().profile());
  StackWriter new_stacks(diff.new_query().profile());
  JsonWriter json(sink);
  json.object([&] {
    write_members(json, {{"old", provenance_json(diff.old_query().profile())},
                         {"new", provenance_json(diff.new_query().profile())},
                         {"by", by.name},
                         {"undetermined", undetermined},
                         {"totals", change_json(totals, diff.leak_detail(), "allocations")},
                         {"site_count", diff.changed_sites().size()}});
    const std::optional<HolderStep> holders = holder_changes(diff.old_query(), diff.new_query());
    holders ? write_holder_tree(json.key("holders"), *holders, HolderFigures::changes) : json.key("holders").null();
    json.key("sites").array(ranked, [&](const SiteChange* change) {
      json.object([&] {
        json.field("function", change->query->profile()[change->site.function]);
        write_members(json, change_json(*change, diff.leak_detail(), "count"));
        (change->query == &diff.old_query() ? old_stacks : new_stacks).write(json, change->site.stack);
      });
    });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
