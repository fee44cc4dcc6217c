#include "collector/profile/validate.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/profile/holder_kinds.h"
#include "collector/profile/schema.h"

namespace tracelens::profile {
namespace {

constexpr size_t kSizeClasses = 65;

std::string_view uneven_column(const HeapSites& sites) {
  std::string_view name;
  for_each_field(kFields<HeapSites>, [&](const auto& column) {
    if (name.empty() && column.of(sites).size() != sites.function.size()) name = column.name;
  });
  return name;
}

class Checker {
 public:
  explicit Checker(const Profile& profile) : profile_(profile) {}

  std::string check() {
    if (profile_.strings.empty() || !profile_.strings[0].empty()) return ".strings does not start with \"\"";
    if (profile_.frames.empty() || profile_.nodes.empty()) return ".frames or .nodes lacks its first row";
    check_table("frames", profile_.frames);
    check_table("nodes", profile_.nodes);
    check_earlier(".frames.inlined_into", profile_.frames, &Frame::inlined_into);
    check_earlier(".nodes.parent_distance", profile_.nodes, &Node::parent);
    for (size_t i = 0; i < profile_.processes.size() && fault_.empty(); ++i) {
      if (const std::string_view column = uneven_column(profile_.processes[i].heap_sites); !column.empty())
        return fmt::format(".processes[{}].heap_sites.{} is not as long as the other columns", i, column);
      check_process(profile_.processes[i], i);
      if (!fault_.empty()) fault_ = fmt::format(".processes[{}]{}", i, fault_);
    }
    return fault_.empty() ? "" : fault_ + " is out of range";
  }

 private:
  void check_process(const Process& process, size_t position) {
    process_ = &process;
    if (process.parent && *process.parent >= position) fault_ = ".parent";
    for_each_field(kFields<Process>, [&](const auto& field) { check_table(field.name, field.of(process)); });
    for (const Thread& thread : process.threads) {
      const size_t classes = thread.size_counts.size();
      if (classes != thread.size_bytes.size() || classes > kSizeClasses) fault_ = ".threads[].size_counts";
    }
    const auto is_site = [&](uint32_t site) { return site < process.heap_sites.size(); };
    for (const HeapSample& sample : process.heap_samples) {
      if (sample.sites.size() != sample.bytes.size() || !std::ranges::all_of(sample.sites, is_site)) {
        fault_ = ".heap_samples[].sites";
      }
    }
    if (process.leaks && !std::ranges::all_of(*process.leaks, is_site, &Leak::site)) fault_ = ".leaks.site[]";
    if (!std::ranges::all_of(process.spreads, is_site, &Spread::site)) fault_ = ".spreads.site[]";
    if (!std::ranges::all_of(process.resizes, is_site, &Resizes::site)) fault_ = ".resizes.site[]";
    const auto has_creator = [&](const ThreadStacks& row) { return !row.site || is_site(*row.site); };
    if (process.thread_stacks && !std::ranges::all_of(*process.thread_stacks, has_creator)) {
      fault_ = ".thread_stacks.site[]";
    }
    const auto has_sites = [&](const HeldLeak& row) {
      return is_site(row.site) && std::ranges::all_of(row.holders, is_site);
    };
    if (!std::ranges::all_of(process.held_leaks, has_sites)) fault_ = ".held_leaks";
    if (!std::ranges::all_of(process.cycle_leaks, has_sites)) fault_ = ".cycle_leaks";
    check_holders(".holders.parent[]", process.holders);
    check_holders(".gc_holders.parent[]", process.gc_holders);
  }

  void check_holders(const char* name, const std::vector<Holder>& holders) {
    std::vector<size_t> depths;
    for (const Holder& holder : holders) {
      const bool is_in_order = !holder.parent || *holder.parent < depths.size();
      depths.push_back(holder.parent && is_in_order ? depths[*holder.parent] + 1 : 0);
      if (!is_in_order || depths.back() > kDeepestHolder) fault_ = name;
    }
  }

  void check_table(std::string_view /*name*/, const auto& /*not_a_table*/) {}

  void check_table(std::string_view name, const HeapSites& sites) {
    for (size_t i = 0; i < sites.size() && fault_.empty(); ++i) {
      if (!in_range(sites.function[i])) fault_ = fmt::format(".{}.function[{}]", name, i);
      if (!in_range(sites.stack[i])) fault_ = fmt::format(".{}.stack[{}]", name, i);
      if (sites.thread[i] >= process_->threads.size()) fault_ = fmt::format(".{}.thread[{}]", name, i);
    }
  }

  template <TableRow Row>
  void check_table(std::string_view name, const std::vector<Row>& rows) {
    for (size_t i = 0; i < rows.size() && fault_.empty(); ++i) {
      for_each_field(kColumns<Row>, [&](const auto& column) {
        if (!in_range(column.of(rows[i]))) fault_ = fmt::format(".{}.{}[{}]", name, column.name, i);
      });
      if constexpr (requires { rows[i].module_index; }) {
        const bool is_listed = !rows[i].module_index || *rows[i].module_index < profile_.modules.size();
        if (!is_listed) fault_ = fmt::format(".{}.module_index[{}]", name, i);
      }
      if constexpr (requires { rows[i].key; }) {
        if (rows[i].key.thread >= process_->threads.size()) fault_ = fmt::format(".{}.thread[{}]", name, i);
      }
    }
  }

  template <class Row, class Id>
  void check_earlier(std::string_view name, const std::vector<Row>& rows, Id Row::*link) {
    for (size_t i = 0; i < rows.size() && fault_.empty(); ++i) {
      if (index(rows[i].*link) >= std::max<size_t>(i, 1)) fault_ = fmt::format("{}[{}]", name, i);
    }
  }

  static bool in_range(const auto& /*not_an_id*/) { return true; }
  bool in_range(StringId id) const { return index(id) < profile_.strings.size(); }
  bool in_range(FrameId id) const { return index(id) < profile_.frames.size(); }
  bool in_range(StackId id) const { return index(id) < profile_.nodes.size(); }

  const Profile& profile_;
  const Process* process_ = nullptr;
  std::string fault_;
};

}  // namespace

std::string find_fault(const Profile& profile) { return Checker(profile).check(); }

}  // namespace tracelens::profile
