#include "viewer/report/gc_sections.h"

#include <fmt/format.h>

#include "viewer/report/holder_printer.h"

namespace tracelens::viewer {
namespace {

void print_gc_types(const ReportContext& report, const Process& process, const Retained& total) {
  report.out.heading(kGcTypesTitle, fmt::format("{} in {} on the GC heap", format_size(total.own_heap_bytes()),
                                                format_count(total.blocks, "object")));
  const auto largest = top(process.gc_types, report.listing.text_limit(), std::mem_fn(&profile::GcType::bytes));
  std::vector<Line> rows;
  rows.reserve(largest.size());
  for (const profile::GcType* type : largest) {
    rows.push_back({{format_size(type->bytes), Style::strong},
                    {percent(type->bytes, total.own_heap_bytes()), Style::faint},
                    {format_count(type->objects), Style::faint},
                    {fit_type_name(type->name, report.listing), Style::code}});
  }
  if (const size_t left = process.gc_types.size() - largest.size(); left > 0)
    rows.push_back({"", "", "", {"and " + format_count(left, "more type"), Style::faint}});
  report.out.table(">>><", rows);
}

}  // namespace

std::string fit_type_name(std::string_view name, const Listing& listing) {
  constexpr size_t kLongestName = 100;
  return listing.full ? std::string(name) : abridge(name, kLongestName);
}

void print_gc_heap(const ReportContext& report) {
  const Process& process = holding_process(report.query, HolderTable::objects);
  if (!process.gc_holders_unknown && !report.listing.by_managed) return;
  if (!knows_holders(process, HolderTable::objects)) {
    report.out.line();
    return report.out.line({{why_no_holders(process, HolderTable::objects), Style::notice}});
  }
  const HolderStep top = holder_tree(report.query.profile(), process, HolderTable::objects);
  report.out.heading(
      kGcHoldersTitle,
      fmt::format("{} on the GC heap, and {} of native memory that they hold{}", format_size(top.now.own_heap_bytes()),
                  format_size(top.now.native_bytes), about_holding_process(report.query, HolderTable::objects)));
  print_holder_tree(report.out, top, report.listing, HolderFigures::sizes);
  print_gc_types(report, process, top.now);
}

void write_gc_heap(JsonWriter& json, const Profile& profile, const Process& process, const Listing& listing) {
  if (!knows_holders(process, HolderTable::objects)) {
    json.key("gc_types").null();
    json.key("gc_holders").null();
    return json.field("gc_holders_unknown", process.gc_holders_unknown.value_or(
                                                "the profile is no snapshot of a .NET process with --holders"));
  }
  // All of them unless --top says otherwise, so that they add up to the heap.
  const auto types = top(process.gc_types, listing.top.value_or(0), std::mem_fn(&profile::GcType::bytes));
  json.key("gc_types").array(types, [&](const profile::GcType* type) {
    json.object([&] {
      json.field("type", type->name);
      json.field("objects", type->objects);
      json.field("bytes", type->bytes);
    });
  });
  write_holder_tree(json.key("gc_holders"), holder_tree(profile, process, HolderTable::objects), HolderFigures::sizes);
}

}  // namespace tracelens::viewer
