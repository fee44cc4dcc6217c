#include "interpose/unwind/no_table.h"

#include <cstring>

#include "interpose/platform/platform.h"

namespace tracelens::unwind {
namespace {

bool is_signal_return(uintptr_t pc) {
  constexpr size_t kBytes = sizeof cpu::kSignalReturnCode;
  return platform::is_readable(pc) && (pc % 4096 <= 4096 - kBytes || platform::is_readable(pc + kBytes - 1)) &&
         memcmp(reinterpret_cast<const void*>(pc), &cpu::kSignalReturnCode, kBytes) == 0;
}

}  // namespace

Rule infer_rule(const Code& code, uintptr_t pc, uintptr_t sp, bool is_interrupted) {
  if (is_signal_return(pc)) return kSignalFrameRule;
  if (!code.exists) return Rule(Rule::Kind::not_code);
  if (code.is_module_under_musl) {
    const Rule rule = read_rule_from_code(pc, sp);
    if (rule.kind() != Rule::Kind::outermost || code.is_libc) return rule;
  }
  // A runtime's rule holds at calls. An interrupted instruction may be in the middle of an epilogue.
  return is_interrupted ? kFramePointerRule : code_lookup.rule_without_table(pc - 1);
}

}  // namespace tracelens::unwind
