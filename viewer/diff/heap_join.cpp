#include "viewer/diff/heap_join.h"

#include <tsl/robin_map.h>

#include "viewer/query/leaks.h"
#include "viewer/query/sort_by_identity.h"

namespace tracelens::viewer {
namespace {

// The selected rows of one profile's heap sites, in the order of their identities.
class SortedRows {
 public:
  explicit SortedRows(const Query& query) : query_(query), leaks_(query.profile().processes.size()) {
    size_t most = 0;
    for (const uint32_t process : query.processes()) most += query.process(process).heap_sites.size();
    rows_.reserve(most);
    for (const uint32_t process : query.processes()) {
      const profile::HeapSites& sites = query.process(process).heap_sites;
      for (uint32_t row = 0; row < sites.size(); ++row) {
        const profile::SiteKey key = sites.key(row);
        if (query.keeps(process, key)) rows_.push_back({query.identity({key.function, key.stack}), process, row});
      }
      leaks_[process] = leaks_by_site(query.process(process));
    }
    sort_by_identity(rows_);
  }

  bool is_done() const { return next_ == rows_.size(); }
  uint64_t identity() const { return is_done() ? UINT64_MAX : rows_[next_].identity; }

  // Adds the next rows, if they have this identity.
  void take(uint64_t identity, SiteChange& change, Amounts Change::*side) {
    for (; !is_done() && rows_[next_].identity == identity; ++next_) {
      const Row& row = rows_[next_];
      const profile::HeapSite site = query_.process(row.process).heap_sites[row.row];
      if (change.query == nullptr) {
        change.query = &query_;
        change.site = {site.key.function, site.key.stack, row.process};
      }
      (change.*side).heap += heap_of(site);
      const std::map<uint32_t, Heap>& leaks = leaks_[row.process];
      const auto leak = leaks.find(row.row);
      if (leak != leaks.end()) (change.*side).heap += leak->second;
    }
  }

 private:
  struct Row {
    uint64_t identity;
    uint32_t process;
    uint32_t row;
  };

  const Query& query_;
  std::vector<Row> rows_;
  std::vector<std::map<uint32_t, Heap>> leaks_;  // By process.
  size_t next_ = 0;
};

void join_groups(const Query& old_query, const Query& new_query, const std::function<void(SiteChange&)>& visit) {
  std::vector<SiteChange> changes;
  tsl::robin_map<uint64_t, size_t> places;
  for (const auto& [query, side] : {std::pair(&new_query, &Change::after), {&old_query, &Change::before}}) {
    for (const HeapSite& group : query->heap_groups(query->processes())) {
      const auto [place, is_new] = places.try_emplace(query->identity(group), changes.size());
      if (is_new) changes.push_back({{}, query, group});
      (changes[place->second].*side).heap += group;
    }
  }
  std::ranges::for_each(changes, visit);
}

}  // namespace

void join_heaps(const Query& old_query, const Query& new_query, const std::function<void(SiteChange&)>& visit) {
  if (new_query.grouping() != Grouping::stack) return join_groups(old_query, new_query, visit);
  SortedRows before(old_query);
  SortedRows after(new_query);
  while (!before.is_done() || !after.is_done()) {
    const uint64_t identity = std::min(before.identity(), after.identity());
    SiteChange change;
    after.take(identity, change, &Change::after);
    before.take(identity, change, &Change::before);
    visit(change);
  }
}

}  // namespace tracelens::viewer
