#include "collector/profile/schema.h"
#include "viewer/diff/diff.h"
#include "viewer/diff/gc_diff.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

Json amounts_json(const Diff& diff, const Amounts& amounts, std::string_view count_name) {
  Json object = heap_json(amounts.heap, diff.leak_detail(), count_name);
  object["mapped_bytes"] = amounts.mapped_bytes;
  object["calls"] = amounts.calls;
  object["mapped_file_bytes"] = amounts.mapped_file_bytes;
  if (!diff.knows(kThreadStacks)) return object;
  object["thread_stacks"] = amounts.stacks.count;
  object["thread_stack_mapped_bytes"] = amounts.stacks.mapped_bytes;
  object["thread_stack_resident_bytes"] = amounts.stacks.resident_bytes;
  return object;
}

// The objects "old", "new" and "delta", which have the same members.
Json with_delta(const Json& before, const Json& after) {
  Json delta;
  for (const auto& member : after.items()) {
    const uint64_t from = before[member.key()];
    const uint64_t to = member.value();
    const auto fall = static_cast<int64_t>(std::min<uint64_t>(from - to, INT64_MAX));
    delta[member.key()] = to >= from ? Json(to - from) : Json(-fall);
  }
  return {{"old", before}, {"new", after}, {"delta", delta}};
}

Json change_json(const Diff& diff, const Change& change, std::string_view count_name) {
  return with_delta(amounts_json(diff, change.before, count_name), amounts_json(diff, change.after, count_name));
}

Json resident_memory_json(const Diff& diff) {
  const auto as_json = [](const profile::RssSplit& rss) {
    Json object;
    profile::for_each_field(profile::kFields<profile::RssSplit>, [&](const auto& field) {
      if constexpr (std::is_same_v<decltype(field.of(rss)), const uint64_t&>)
        object[std::string(field.name)] = field.of(rss);
    });
    return object;
  };
  const std::optional<profile::RssSplit> before = resident_memory(diff.old_query());
  const std::optional<profile::RssSplit> after = resident_memory(diff.new_query());
  if (!before || !after) return {};
  Json old_json = as_json(*before);
  Json new_json = as_json(*after);
  for (const RuntimeRssPart& part : kRuntimeRssParts) {
    if (!((*before).*part.member) || !((*after).*part.member)) continue;
    old_json[part.key] = *((*before).*part.member);
    new_json[part.key] = *((*after).*part.member);
  }
  return with_delta(old_json, new_json);
}

void write_changed_groups(JsonWriter& json, const Diff& diff, const Measure& by, size_t limit) {
  std::vector<SiteChange> groups;
  std::ranges::copy_if(diff.changed_sites(), std::back_inserter(groups),
                       [](const SiteChange& change) { return change.before.heap != change.after.heap; });
  json.field("group_count", diff.heap_count());
  json.key("groups").array(top(groups, limit, [&](const SiteChange& group) { return group.rank(by); }),
                           [&](const SiteChange* change) {
                             const Query& query = *change->query;
                             Frame lead = query.profile()[query.leads()[change->site.stack]];
                             if (query.grouping() == Grouping::function) lead.line = 0;
                             json.object([&] {
                               write_members(json, place_json(query.profile(), lead));
                               write_members(json, with_delta(heap_json(change->before.heap, diff.leak_detail()),
                                                              heap_json(change->after.heap, diff.leak_detail())));
                             });
                           });
}

void write_changed_sites(JsonWriter& json, const Diff& diff, const Measure& by, size_t limit) {
  StackWriter old_stacks(diff.old_query().profile());
  StackWriter new_stacks(diff.new_query().profile());
  json.field("site_count", diff.count());
  const auto ranked = top(diff.changed_sites(), limit, [&](const SiteChange& site) { return site.rank(by); });
  json.key("sites").array(ranked, [&](const SiteChange* change) {
    json.object([&] {
      json.field("function", change->query->profile()[change->site.function]);
      write_members(json, change_json(diff, *change, "count"));
      (change->query == &diff.old_query() ? old_stacks : new_stacks).write(json, change->site.stack);
    });
  });
}

}  // namespace

void write_json_diff(const Diff& diff, const Listing& listing, const Sink& sink) {
  const Measure by = listing.by.value_or(diff.natural_measure());
  Change totals = diff.totals();
  std::vector<std::string> undetermined;
  if (!diff.knows_temporary()) {
    totals.before.heap.temporary = totals.after.heap.temporary = 0;
    undetermined.emplace_back("temporary");
  }
  JsonWriter json(sink);
  json.object([&] {
    write_members(json, {{"old", provenance_json(diff.old_query().profile())},
                         {"new", provenance_json(diff.new_query().profile())},
                         {"by", by.name},
                         {"undetermined", undetermined},
                         {"totals", change_json(diff, totals, "allocations")},
                         {"rss", resident_memory_json(diff)}});
    const std::optional<HolderStep> holders = holder_changes(diff.old_query(), diff.new_query());
    holders ? write_holder_tree(json.key("holders"), *holders, HolderFigures::changes) : json.key("holders").null();
    write_gc_changes(json, diff, listing);
    write_changed_groups(json, diff, by, listing.json_limit());
    Narrowing by_stack = diff.new_query().selection().narrowing();
    if (std::exchange(by_stack.grouping, Grouping::stack) == Grouping::stack) {
      return write_changed_sites(json, diff, by, listing.json_limit());
    }
    write_changed_sites(json,
                        Diff(diff.old_query().profile(), diff.new_query().profile(), by_stack, listing.json_limit()),
                        by, listing.json_limit());
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
