#include "collector/symbols/native/unit_index.h"

#include <dwarf.h>

namespace tracelens::symbols {
namespace {

constexpr int kDeepestNesting = 512;

bool is_c(int language) {
  return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

bool is_namespace_or_type(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
         tag == DW_TAG_union_type;
}

}  // namespace

UnitIndex::UnitIndex(Dwarf_Die unit, const SplitRanges* split, uint64_t first_code)
    : split_(split), first_code_(first_code), has_namespaces_(!is_c(dwarf_srclang(&unit))) {
  walk(unit, UINT64_MAX, kNoCall, 0);
  calls_by_address_.seal();
  containers_.seal();
}

void UnitIndex::walk(Dwarf_Die& parent, uint64_t parent_end, uint32_t caller, int depth) {
  Dwarf_Die next;
  for (bool more = depth < kDeepestNesting && dwarf_child(&parent, &next) == 0; more;) {
    Dwarf_Die die = next;
    more = dwarf_siblingof(&die, &next) == 0;
    int tag = dwarf_tag(&die);
    bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    bool is_container = has_namespaces_ && (tag == DW_TAG_subprogram || is_namespace_or_type(tag));
    if (!is_call && !is_container && tag != DW_TAG_lexical_block) continue;

    uint64_t end = more ? dwarf_dieoffset(&next) : parent_end;
    if (is_container) containers_.add(dwarf_dieoffset(&die) + 1, end, die);
    uint32_t inner = caller;
    if (is_call) {
      inner = kNoCall;
      // What was inlined into a discarded function is discarded too, wherever it claims to be.
      if (tag == DW_TAG_subprogram || caller != kNoCall) {
        for_each_code_range(die, split_, first_code_, [&](uint64_t code_begin, uint64_t code_end) {
          inner = calls_.size();
          calls_by_address_.add(code_begin, code_end, inner);
        });
      }
      if (tag == DW_TAG_subprogram && inner == kNoCall) {
        for_each_code_range(die, split_, 0,
                            [&](uint64_t, uint64_t code_end) { discarded_end_ = std::max(discarded_end_, code_end); });
      }
      if (inner != kNoCall) calls_.push_back({die, tag == DW_TAG_subprogram ? kNoCall : caller});
    }
    walk(die, end, inner, depth + 1);
  }
}

std::vector<Dwarf_Die> UnitIndex::calls_at(uint64_t address) const {
  uint32_t deepest = kNoCall;
  calls_by_address_.covering(address, [&](uint32_t call) {
    if (deepest == kNoCall || call > deepest) deepest = call;
  });
  std::vector<Dwarf_Die> chain;
  for (uint32_t call = deepest; call != kNoCall; call = calls_[call].caller) chain.push_back(calls_[call].die);
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace tracelens::symbols
