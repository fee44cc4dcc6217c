#include "viewer/diff/gc_diff.h"

#include <fmt/format.h>

#include "viewer/diff/suspects.h"
#include "viewer/diff/text_parts.h"
#include "viewer/query/gc_heap.h"
#include "viewer/query/names.h"
#include "viewer/report/gc_sections.h"
#include "viewer/report/holder_printer.h"

namespace tracelens::viewer {
namespace {

const Process& managed_process(const Query& query) { return holding_process(query, HolderTable::objects); }

std::vector<GcTypeChange> changed_types(const Diff& diff) {
  return gc_type_changes(managed_process(diff.old_query()), managed_process(diff.new_query()));
}

void print_suspects(Terminal& out, const std::vector<Suspect>& suspects, const Listing& listing) {
  if (suspects.empty()) return;
  out.heading("Suspects", "your fields that hold the growth, and your lines that allocated it");
  std::vector<Line> rows;
  for (const Suspect* suspect : top(suspects, listing.text_limit(), std::mem_fn(&Suspect::bytes))) {
    std::string name = fit_type_name(suspect->name, listing);
    if (suspect->line != 0)
      name += fmt::format(" {}:{}", listing.full ? suspect->file : base_name(suspect->file), suspect->line);
    std::string parts;
    add_size(parts, suspect->object_bytes, "of objects");
    add_size(parts, suspect->native_bytes, "native");
    add_size(parts, suspect->stack_bytes, "of thread stacks");
    rows.push_back({signed_change(0, suspect->bytes(), kBytes),
                    {name, Style::code},
                    {(suspect->is_field ? "holds" : "allocated") + parts.substr(1), Style::faint}});
  }
  out.table("><<", rows);
}

void print_type_changes(Terminal& out, const Diff& diff, const HolderStep& objects, const Listing& listing) {
  const std::vector<GcTypeChange> types = changed_types(diff);
  out.heading(kGcTypesTitle,
              fmt::format("{} → {}, {} changed", format_size(objects.before.own_heap_bytes()),
                          format_size(objects.now.own_heap_bytes()), format_count(types.size(), "type")));
  std::vector<Line> rows;
  for (const GcTypeChange* type : top(types, listing.text_limit(), std::mem_fn(&GcTypeChange::change))) {
    rows.push_back(
        {signed_change(type->before.bytes, type->now.bytes, kBytes),
         {fmt::format("{} → {}", format_count(type->before.blocks), format_count(type->now.blocks)), Style::faint},
         {fit_type_name(type->name, listing), Style::code}});
  }
  out.table(">><", rows);
}

void explain_unknown_gc_heap(Terminal& out, const Diff& diff, const Listing& listing) {
  for (const auto& [side, query] : {std::pair("old", &diff.old_query()), {"new", &diff.new_query()}}) {
    if (managed_process(*query).gc_holders_unknown.value_or("").empty()) continue;
    out.line();
    return out.line(
        {{fmt::format("In the {} profile: {}", side, why_no_holders(managed_process(*query), HolderTable::objects)),
          Style::notice}});
  }
  if (!listing.by_managed) return;
  out.line();
  out.line({"Live objects are not known in both profiles. `tracelens snapshot PID --holders` finds them."});
}

void write_suspect(JsonWriter& json, const Suspect& suspect) {
  json.object([&] {
    json.field("kind", suspect.is_field ? "field" : "line");
    json.field("name", suspect.name);
    json.field("type", suspect.type);
    json.field("file", suspect.file);
    json.field("line", suspect.line);
    json.field("object_bytes", suspect.object_bytes);
    json.field("native_bytes", suspect.native_bytes);
    json.field("stack_bytes", suspect.stack_bytes);
  });
}

void write_type_change(JsonWriter& json, const GcTypeChange& type) {
  const auto write_figures = [&](const char* key, auto objects, auto bytes) {
    json.key(key).object([&] {
      json.field("objects", objects);
      json.field("bytes", bytes);
    });
  };
  json.object([&] {
    json.field("type", type.name);
    write_figures("old", type.before.blocks, type.before.bytes);
    write_figures("new", type.now.blocks, type.now.bytes);
    write_figures("delta", static_cast<int64_t>(type.now.blocks - type.before.blocks),
                  static_cast<int64_t>(type.now.bytes - type.before.bytes));
  });
}

}  // namespace

void print_gc_changes(Terminal& out, const Diff& diff, const Listing& listing) {
  const std::optional<HolderStep> objects = holder_changes(diff.old_query(), diff.new_query(), HolderTable::objects);
  if (!objects) return explain_unknown_gc_heap(out, diff, listing);
  print_suspects(out, find_suspects(diff, *objects), listing);
  out.heading(kGcHoldersTitle, fmt::format("{} → {}, with the native memory that they hold",
                                           format_size(objects->before.bytes), format_size(objects->now.bytes)));
  print_holder_tree(out, *objects, listing, HolderFigures::changes);
  print_type_changes(out, diff, *objects, listing);
}

void write_gc_changes(JsonWriter& json, const Diff& diff, const Listing& listing) {
  const std::optional<HolderStep> objects = holder_changes(diff.old_query(), diff.new_query(), HolderTable::objects);
  if (!objects) {
    for (const char* key : {"suspects", "gc_types", "gc_holders"}) json.key(key).null();
    return;
  }
  json.key("suspects").array(find_suspects(diff, *objects), [&](const Suspect& suspect) {
    write_suspect(json, suspect);
  });
  const std::vector<GcTypeChange> types = changed_types(diff);
  json.key("gc_types")
      .array(top(types, listing.json_limit(), std::mem_fn(&GcTypeChange::change)),
             [&](const GcTypeChange* type) { write_type_change(json, *type); });
  write_holder_tree(json.key("gc_holders"), *objects, HolderFigures::changes);
}

}  // namespace tracelens::viewer
