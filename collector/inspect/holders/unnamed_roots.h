// Keeps what `symbolize` needs to name the roots of a stripped module afterwards.
#pragma once

#include "collector/inspect/holders/splitter.h"
#include "collector/profile/holder_kinds.h"
#include "collector/profile/profile.h"

namespace tracelens::inspect {

// The pointers of one group of roots.
struct UnnamedRoots {
  struct Word {
    uint32_t target;
    uint64_t offset;  // See Holder::offsets.
  };

  uint32_t module_index = 0;
  std::vector<Word> words;

  // `row_of_label` has the steps just below the group, whose blocks still have their labels.
  void describe(const Splitter& splitter, const std::map<uint32_t, uint32_t>& row_of_label,
                std::vector<profile::Holder>& rows) const {
    for (const Word word : words) {
      const auto found = row_of_label.find(splitter.label_of(word.target));
      if (found == row_of_label.end()) continue;
      profile::Holder& row = rows[found->second];
      row.module_index = module_index;
      const auto place = std::ranges::lower_bound(row.offsets, word.offset);
      if (place == row.offsets.end() || *place != word.offset) row.offsets.insert(place, word.offset);
      // If the lowest and the highest lie in one variable, so do all between.
      if (row.offsets.size() > profile::kMostHolderOffsets) {
        row.offsets.erase(row.offsets.begin() + profile::kMostHolderOffsets / 2);
      }
    }
  }
};

}  // namespace tracelens::inspect
