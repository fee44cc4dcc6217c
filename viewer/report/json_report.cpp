#include <fmt/format.h>

#include "collector/profile/retention.h"
#include "collector/profile/schema.h"
#include "viewer/query/leaks.h"
#include "viewer/query/owners.h"
#include "viewer/report/gc_sections.h"
#include "viewer/report/heap_list.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/json_parts.h"
#include "viewer/report/report.h"

namespace tracelens::viewer {
namespace {

class ProcessWriter {
 public:
  ProcessWriter(const Query& query, const Listing& listing, JsonWriter& json, StackWriter& stacks, SourceFiles& sources,
                uint32_t position)
      : query_(query),
        listing_(listing),
        owners_(query.owners()),
        json_(json),
        stacks_(stacks),
        sources_(sources),
        position_(position),
        process_(query.process(position)),
        has_runtime_(owners_.has_runtime(process_)) {}

  void write() {
    write_identity();
    write_totals();
    write_threads();
    write_groups();
    write_sites();
    write_holders();
    write_gc_heap(json_, query_.profile(), process_, listing_);
    write_memory();
    write_thread_stacks();
    write_faults();
    write_marks();
  }

 private:
  Query::Processes self() const { return {&position_, 1}; }

  void write_heap(const Heap& heap, std::string_view count_name) {
    write_members(json_, heap_json(heap, leak_detail(process_), count_name));
  }

  void write_identity() {
    write_members(json_, {{"pid", process_.pid},
                          {"parent_pid", process_.parent_pid},
                          {"command", process_.command},
                          {"index", position_},
                          {"parent", process_.parent ? Json(*process_.parent) : Json()},
                          {"start_ns", process_.start_ns},
                          {"end_ns", process_.end_ns},
                          {"peak_ns", process_.peak_ns},
                          {"ending", profile::kEndingNames.at(index(process_.ending))},
                          {"status", process_.status},
                          {"untraced", process_.untraced},
                          {"leaks_unknown", process_.leaks_unknown},
                          {"leaks_unknown_code", process_.leaks_unknown_code},
                          {"is_partly_recorded", process_.is_partly_recorded},
                          {"hidden_heaps", notices_json(process_.hidden_heaps)}});
  }

  void write_totals() {
    json_.key("totals").object([&] {
      write_heap(query_.totals(position_), "allocations");
      if (process_.peak_rss_bytes) json_.field("peak_rss_bytes", *process_.peak_rss_bytes);
      json_.field("frees", query_.frees(position_));
      json_.field("unmatched_frees", query_.unmatched_frees(position_));
    });
    json_.key("calls").object([&] {
      for (const auto& [function, calls] : query_.call_totals(self())) json_.field(function, calls.count);
    });
  }

  void write_threads() {
    const std::vector<Heap> totals = query_.thread_totals(position_);
    json_.key("threads").array(process_.threads, [&](const profile::Thread& thread) {
      if (!query_.selection().has_thread(thread)) return;
      json_.object([&] {
        json_.field("tid", thread.tid);
        json_.field("name", thread.name);
        const auto position = static_cast<size_t>(&thread - process_.threads.data());
        write_heap(totals[position], "allocations");
      });
    });
  }

  template <class Figures>
  void write_site(const Site& site, Figures write_figures, std::string_view name = "function") {
    json_.object([&] {
      json_.field(name, query_.profile()[site.function]);
      write_figures();
      stacks_.write(json_, site.stack);
    });
  }

  void write_heap_site(const HeapSite& site) {
    write_site(site, [&] {
      write_heap(site, "count");
      if (has_runtime_) json_.field("owner", kOwnerKeys.at(static_cast<size_t>(owners_[site.stack])));
    });
  }

  void write_call_site(const CallSite& site) {
    write_site(site, [&] {
      json_.field("count", site.count);
      json_.field("bytes_moved", site.bytes);  // "bytes" is a heap field.
      if (!site.knows_outcome()) {
        for (const char* name : {"failures", "errors", "total_ns", "longest_ns"}) json_.key(name).null();
        return;
      }
      json_.field("failures", site.failures());
      json_.key("errors").object([&] {
        for (const auto& [name, count] : site.errors) json_.field(name, count);
      });
      json_.field("total_ns", site.total_ns);
      json_.field("longest_ns", site.longest_ns);
    });
  }

  void write_groups() {
    const Measure by = listing_.by && listing_.by != kCalls ? *listing_.by : kPeak;
    const std::vector<HeapSite> groups = query_.heap_groups(self());
    const HeapList list = list_heap(query_, self(), groups, by, listing_.json_limit(), Zeros::listed);
    json_.field("group_count", groups.size());
    json_.key("groups").array(list.entries, [&](const HeapEntry& group) {
      json_.object([&] {
        write_group(json_, query_, group, by, leak_detail(process_), listing_.source ? &sources_ : nullptr);
        if (has_runtime_) json_.field("owner", kOwnerKeys.at(static_cast<size_t>(owners_[group.stack])));
      });
    });
  }

  void write_thread_stacks() {
    if (!process_.thread_stacks) return json_.key("thread_stacks").null();
    const auto sites = query_.thread_stacks(self());
    const auto largest = top(sites, listing_.json_limit(), std::mem_fn(&ThreadStackSite::resident_bytes));
    json_.key("thread_stacks").array(largest, [&](const ThreadStackSite* site) {
      write_site(*site, [&] {
        json_.field("count", site->count);
        json_.field("mapped_bytes", site->mapped_bytes);
        json_.field("resident_bytes", site->resident_bytes);
      });
    });
  }

  void write_sites() {
    const Measure by = listing_.by.value_or(kPeak);
    const auto heap = query_.heap_sites(self());
    const auto calls = query_.call_sites(self());
    auto top_heap = top(heap, listing_.json_limit(), [&](const HeapSite& site) { return site.rank(by); });
    auto top_calls = top(calls, listing_.json_limit(), std::mem_fn(&CallSite::count));
    // --top counts both kinds together.
    if (const size_t limit = listing_.top.value_or(0); limit > 0) {
      if (by == kCalls) top_heap.resize(std::min(top_heap.size(), limit - top_calls.size()));
      if (by != kCalls) top_calls.resize(std::min(top_calls.size(), limit - top_heap.size()));
    }
    json_.field("site_count", heap.size() + calls.size());
    json_.key("sites").open('[');
    for (const bool is_calls : {by == kCalls, by != kCalls}) {
      if (is_calls) std::ranges::for_each(top_calls, [&](const CallSite* site) { write_call_site(*site); });
      if (!is_calls) std::ranges::for_each(top_heap, [&](const HeapSite* site) { write_heap_site(*site); });
    }
    json_.close(']');
    if (has_runtime_) write_owners();
  }

  void write_owners() {
    const auto shares = query_.owner_totals(position_, owners_);
    json_.key("owners").object([&] {
      for (size_t i = 0; i < shares.size(); ++i) {
        json_.key(kOwnerKeys.at(i)).object([&] { write_heap(shares.at(i), "allocations"); });
      }
    });
  }

  void write_holders() {
    if (knows_holders(process_))
      return write_holder_tree(json_.key("holders"), holder_tree(query_.profile(), process_), HolderFigures::sizes);
    json_.key("holders").null();
    json_.field("holders_unknown", process_.holders_unknown.value_or("the profile is no snapshot with --holders"));
  }

  void write_memory() {
    const auto mappings = query_.mapping_sites(self());
    json_.key("mappings").array(top(mappings, listing_.json_limit(), std::mem_fn(&MappingSite::rank)), [&](auto* site) {
      write_site(*site, [&] {
        json_.field("count", site->count);
        json_.field("bytes", site->bytes);
        json_.field("anonymous_bytes", site->anonymous_bytes);
        json_.field("file_bytes", site->file_bytes);
        json_.field("reserved_bytes", site->reserved_bytes);
      });
    });
    const auto managed = query_.managed_sites(self());
    const auto top_managed = top(managed, listing_.json_limit(), std::mem_fn(&ManagedSite::bytes));
    json_.key("managed_sites").array(top_managed, [&](const ManagedSite* site) {
      const auto figures = [&] {
        json_.field("samples", site->samples);
        json_.field("bytes", site->bytes);
      };
      write_site(*site, figures, "type");
    });
    if (!process_.rss) return json_.key("rss").null();
    const profile::RssSplit& rss = *process_.rss;
    json_.key("rss").object([&] {
      profile::for_each_field(profile::kFields<profile::RssSplit>, [&](const auto& field) {
        const std::optional<uint64_t> bytes = field.of(rss);
        if (bytes) json_.field(field.name, *bytes);
      });
      json_.field("retention", profile::diagnose_resident_memory(process_).is_retention);
    });
  }

  void write_marks() {
    if (process_.marks.empty()) return;
    json_.key("marks").array(process_.marks, [&](const profile::Mark& mark) {
      json_.object([&] {
        json_.field("time_ns", mark.time_ns);
        json_.field("label", mark.label);
        json_.field("heap_bytes", mark.heap_bytes);
      });
    });
  }

  void write_faults() {
    json_.key("bad_frees").array(query_.bad_frees(self()), [&](const BadFreeSite& site) {
      write_site(site, [&] {
        json_.field("count", site.count);
        json_.field("first_address", fmt::format("{:#x}", site.first_address));
      });
    });
    json_.key("open_descriptors").array(query_.open_descriptors(self()), [&](const DescriptorSite& site) {
      for (const profile::OpenDescriptor* open : site.descriptors) {
        write_site(site, [&] {
          json_.field("descriptor", open->descriptor);
          json_.field("target", query_.profile()[open->target]);
        });
      }
    });
  }

  const Query& query_;
  const Listing& listing_;
  const Owners& owners_;
  JsonWriter& json_;
  StackWriter& stacks_;
  SourceFiles& sources_;
  uint32_t position_;
  const Process& process_;
  bool has_runtime_;
};

}  // namespace

void write_json_report(const Query& query, const Listing& listing, const Sink& sink) {
  SourceFiles sources(query.profile(), listing.source_folders);
  JsonWriter json(sink);
  StackWriter stacks(query.profile());
  json.object([&] {
    write_members(json, provenance_json(query.profile()));
    json.key("processes").array(query.processes(), [&](uint32_t process) {
      json.object([&] { ProcessWriter(query, listing, json, stacks, sources, process).write(); });
    });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
