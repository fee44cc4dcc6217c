// usage: read_rules LIBRARY. For each return address on stdin, says whether the rule that is read from the code is
// "right" by the library's own unwind table, "wrong", or "unknown".
#include <dlfcn.h>
#include <link.h>

#include <cinttypes>
#include <cstdio>

#include "interpose/unwind/frame_info.h"
#include "interpose/unwind/no_table.h"

using namespace tracelens;
using unwind::Rule;

namespace {

const char* judge(const unwind::Row& row, Rule rule) {
  if (rule.kind() == Rule::Kind::outermost) return "unknown";
  const unwind::RegisterRule& fp = row.registers[cpu::kFramePointer];
  const int64_t fp_depth = fp.how == unwind::RegisterRule::How::at_offset ? -int64_t{fp.value} : 0;
  const bool from_sp = rule.kind() == Rule::Kind::from_sp;
  // A frame with a frame pointer can often be left by the stack pointer as well, which the table does not describe.
  if (from_sp && row.cfa_register == cpu::kFramePointer) return rule.fp_depth() == 16 ? "right" : "wrong";
  const bool agrees = row.cfa_register == (from_sp ? cpu::kStackPointer : cpu::kFramePointer) &&
                      int64_t(rule.offset()) == row.cfa_value && int64_t(rule.fp_depth()) == fp_depth;
  return agrees ? "right" : "wrong";
}

}  // namespace

int main(int count, char** words) {
  void* library = count == 2 ? dlopen(words[1], RTLD_NOW) : nullptr;
  link_map* map = nullptr;
  dl_find_object found{};
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || _dl_find_object(map->l_ld, &found) != 0) {
    return 2;
  }
  for (uintptr_t address = 0; std::scanf("%" SCNxPTR, &address) == 1;) {
    unwind::FrameInfo frame;
    if (!frame.read(static_cast<const uint8_t*>(found.dlfo_eh_frame), map->l_addr + address - 1)) continue;
    std::printf("%s %" PRIxPTR "\n", judge(frame.row, unwind::read_rule_from_code(map->l_addr + address, 0)), address);
  }
}
