#include "viewer/query/lost_structures.h"

#include "viewer/query/leaks.h"

namespace tracelens::viewer {
namespace {

// The direct leaks from which something is reached: none, one or several.
struct LostRoots {
  std::optional<uint64_t> only;
  bool has_several = false;

  // Returns whether that was news.
  bool add(const LostRoots& other) {
    if (has_several || (!other.has_several && (!other.only || other.only == only))) return false;
    has_several = other.has_several || only.has_value();
    only = has_several ? std::nullopt : other.only;
    return true;
  }
};

}  // namespace

void add_lost_structures(const Process& process, const std::function<uint64_t(uint32_t site)>& identity,
                         std::map<uint64_t, LostStructure>& found) {
  for (const profile::HeldLeak& cycle : process.cycle_leaks) found[identity(cycle.site)].cycles += cycle.blocks;
  if (process.held_leaks.empty()) return;

  std::map<uint32_t, std::vector<size_t>> rows_held_by;
  for (size_t row = 0; row < process.held_leaks.size(); ++row) {
    for (const uint32_t holder : process.held_leaks[row].holders) rows_held_by[holder].push_back(row);
  }
  std::map<uint32_t, LostRoots> roots_of_site;
  std::vector<LostRoots> roots_of_row(process.held_leaks.size());
  std::vector<uint32_t> changed;
  for (const auto& [site, leaks] : leaks_by_site(process)) {
    if (leaks.direct_blocks == 0) continue;
    roots_of_site[site].only = identity(site);
    changed.push_back(site);
  }
  // A site changes at most twice, so this is linear.
  while (!changed.empty()) {
    const uint32_t holder = changed.back();
    changed.pop_back();
    const LostRoots roots = roots_of_site[holder];
    for (const size_t row : rows_held_by[holder]) {
      roots_of_row[row].add(roots);
      const uint32_t site = process.held_leaks[row].site;
      if (roots_of_site[site].add(roots)) changed.push_back(site);
    }
  }
  for (size_t row = 0; row < roots_of_row.size(); ++row) {
    const profile::HeldLeak& held = process.held_leaks[row];
    const std::optional<uint64_t> root = roots_of_row[row].only;
    if (!root || *root == identity(held.site)) continue;
    found[*root].held_blocks += held.blocks;
    found[*root].held_bytes += held.bytes;
  }
}

std::map<uint64_t, LostStructure> lost_structures(const Query& query, Query::Processes processes, bool of_groups) {
  std::map<uint64_t, LostStructure> found;
  for (const uint32_t position : processes) {
    const profile::HeapSites& sites = query.process(position).heap_sites;
    const auto identity = [&](uint32_t site) {
      return query.identity({sites.function[site], sites.stack[site], position, 1, of_groups});
    };
    add_lost_structures(query.process(position), identity, found);
  }
  return found;
}

}  // namespace tracelens::viewer
