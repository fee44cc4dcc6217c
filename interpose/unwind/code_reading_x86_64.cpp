// musl is built with neither unwind tables nor frame pointers. The way out of one of its frames is found by following
// the code to a return, and adding up what that does to the stack.
#include "interpose/platform/platform.h"
#include "interpose/unwind/instruction_x86_64.h"
#include "interpose/unwind/no_table.h"

namespace tracelens::unwind {
namespace {

constexpr int32_t kNowhere = INT32_MIN;

struct Path {
  uintptr_t pc;
  Rule::Kind base = Rule::Kind::from_sp;  // What `top` counts from. `complex` once rsp has moved by an unknown amount.
  int32_t top = 0;
  int32_t popped_fp = kNowhere;
  int32_t pushed_fp = kNowhere;  // By a function that the frame jumps to as it ends.
};

class Search {
 public:
  explicit Search(uintptr_t pc) { branch({pc}); }

  Rule run(uintptr_t sp) {
    while (waiting_count_ > 0) {
      Path path = waiting_[--waiting_count_];
      Step step = Step::goes_on;
      while (step == Step::goes_on) step = execute(path);
      const int32_t cfa = path.top + 8;
      const int32_t fp_depth = path.popped_fp == kNowhere ? 0 : cfa - path.popped_fp;
      // A path that ran past a call which never returns, and on through the next function, ends misaligned.
      const bool is_aligned = path.base == Rule::Kind::from_sp ? (sp + cfa) % 16 == 0 : cfa == 16 && fp_depth == 16;
      if (step == Step::returns && path.base != Rule::Kind::complex && is_aligned && cfa > 0 && cfa % 8 == 0 &&
          uintptr_t(cfa) <= Rule::kMaxOffset && uintptr_t(fp_depth) <= Rule::kMaxDepth) {
        return Rule(path.base, cfa, fp_depth);
      }
    }
    return Rule(Rule::Kind::outermost);
  }

 private:
  enum class Step : uint8_t { goes_on, ends, returns };
  static constexpr unsigned kMaxWaiting = 32;
  static constexpr unsigned kMaxTargets = 192;

  void branch(const Path& path) {
    for (unsigned number = 0; number < target_count_; ++number) {
      if (targets_[number] == static_cast<uint32_t>(path.pc)) return;
    }
    if (target_count_ == kMaxTargets || waiting_count_ == kMaxWaiting) return;
    targets_[target_count_++] = static_cast<uint32_t>(path.pc);
    waiting_[waiting_count_++] = path;
  }

  bool is_readable(uintptr_t address) {
    if (address / 4096 != readable_page_ && !platform::is_readable(address)) return false;
    readable_page_ = address / 4096;
    return true;
  }

  static void pop(Path& path, bool is_fp) {
    if (is_fp && path.top != path.pushed_fp) path.popped_fp = path.top;
    path.top += 8;
  }

  static void count_from_fp(Path& path, int32_t offset) {
    path.base = path.popped_fp == kNowhere ? Rule::Kind::from_fp : Rule::Kind::complex;
    path.top = offset;
  }

  static void move_stack(Path& path, const Instruction& in) {
    const unsigned op = in.opcode;
    const bool on_rsp = in.mode == 3 && in.base == kRsp;
    if ((op & ~7U) == 0x50 || op == 0x68 || op == 0x6a || (op == 0xff && in.reg == 6)) {  // push
      path.top -= 8;
      if (op == 0x55 && in.base == kRbp) path.pushed_fp = path.top;
    } else if ((op & ~7U) == 0x58) {
      pop(path, in.base == kRbp);
    } else if (op == 0xc9) {  // leave
      count_from_fp(path, 0);
      pop(path, true);
    } else if ((op == 0x81 || op == 0x83) && on_rsp && (in.reg == 0 || in.reg == 5)) {  // add, sub
      path.top += in.reg == 0 ? in.immediate : -in.immediate;
    } else if ((op == 0x8d && in.reg == kRsp && in.base == kRbp) || (op == 0x89 && on_rsp && in.reg == kRbp)) {
      count_from_fp(path, in.displacement);  // lea, mov
    } else if (((op == 0x8b || op == 0x8d) && in.reg == kRsp) ||
               (on_rsp && (op == 0x01 || op == 0x29 || op == 0x81 || op == 0x83 || op == 0x89))) {
      path.base = Rule::Kind::complex;
    }
  }

  Step execute(Path& path) {
    if (--budget_ < 0 || !is_readable(path.pc) || !is_readable(path.pc + Instruction::kLongest)) return Step::ends;
    const Instruction in(reinterpret_cast<const uint8_t*>(path.pc));
    const unsigned op = in.opcode;
    if (in.length == 0) return Step::ends;
    if (op == 0xc3) return Step::returns;
    // An indirect jump is a tail call if it goes through a table of the loader's. Any other may be a switch.
    if (op == 0xff && in.reg == 4)
      return in.mode == 0 && in.base == kRbp && in.length == 6 ? Step::returns : Step::ends;
    // Another function sets up its frame pointer.
    if (op == 0x89 && in.mode == 3 && in.reg == kRsp && in.base == kRbp && path.pushed_fp != kNowhere)
      return Step::ends;

    path.pc += in.length;
    const bool always_jumps = op == 0xe9 || op == 0xeb;
    if (always_jumps || (op & ~15U) == 0x70 || (op & ~15U) == Instruction::kEscaped + 0x80) {
      Path taken = path;
      taken.pc += in.immediate;
      branch(taken);
    }
    move_stack(path, in);
    return always_jumps ? Step::ends : Step::goes_on;
  }

  Path waiting_[kMaxWaiting];
  uint32_t targets_[kMaxTargets];
  unsigned waiting_count_ = 0;
  unsigned target_count_ = 0;
  int budget_ = 8192;
  uintptr_t readable_page_ = UINTPTR_MAX;
};

}  // namespace

Rule read_rule_from_code(uintptr_t pc, uintptr_t sp) { return Search(pc).run(sp); }

}  // namespace tracelens::unwind
