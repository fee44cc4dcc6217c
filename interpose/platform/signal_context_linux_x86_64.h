// The registers of a thread that a signal has interrupted.
#pragma once

#include <ucontext.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "interpose/platform/platform.h"

namespace tracelens::platform {

// Where a handler returns to. Defined in signal_return_linux_x86_64.cpp.
extern "C" void tracelens_signal_return();
extern "C" void tracelens_finish_transfer();

class SignalRegisters {
 public:
  static constexpr uintptr_t kRedZone = 128;
  static constexpr uintptr_t kCallBytes = 2;
  static constexpr bool kResultReplacesFirstArgument = false;
  static uintptr_t finish_transfer() { return reinterpret_cast<uintptr_t>(tracelens_finish_transfer); }
  static uintptr_t restorer() { return reinterpret_cast<uintptr_t>(tracelens_signal_return); }

  explicit SignalRegisters(ucontext_t* context) : context_(context), value_(context->uc_mcontext.gregs) {}

  uintptr_t pc() const { return value_[REG_RIP]; }
  uintptr_t sp() const { return value_[REG_RSP]; }
  // Of a context that is about to enter a function.
  uintptr_t return_address() const { return *reinterpret_cast<const uintptr_t*>(sp()); }
  std::string_view registers() const { return {reinterpret_cast<const char*>(value_), REG_RIP * sizeof *value_}; }
  std::string_view vectors() const {
    // The kernel notes the length of the extended state in the spare end of the basic one.
    constexpr size_t kBasicBytes = 512;
    constexpr size_t kNoteOffset = 464;
    constexpr uint32_t kNoteMagic = 0x46505853;
    const auto* state = reinterpret_cast<const char*>(context_->uc_mcontext.fpregs);
    uint32_t note[2] = {};
    if (state == nullptr) return {};
    memcpy(note, state + kNoteOffset, sizeof note);
    return {state, note[0] == kNoteMagic ? note[1] : kBasicBytes};
  }

  // The instruction leaves the address after itself in rcx.
  bool is_after_call() const { return value_[REG_RCX] == value_[REG_RIP]; }
  bool is_before_call() const { return value_[REG_RCX] == value_[REG_RIP] + greg_t{kCallBytes}; }
  long result() const { return value_[REG_RAX]; }
  uint64_t argument(int number) const {
    constexpr int kRegisters[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    return value_[kRegisters[number]];
  }

  // The call that has just returned, if `mov $NUMBER, %eax` led up to it, with at most one load from the stack between.
  std::optional<long> evident_call() const {
    constexpr uint8_t kMoveToEax = 0xb8;
    constexpr uint8_t kToR8Instead = 0x41;
    if (!is_readable(pc() - 16) || !is_readable(pc() - 1)) return std::nullopt;
    const auto* end = reinterpret_cast<const uint8_t*>(pc() - kCallBytes);
    const bool loads_argument = end[-4] == 0x8b && (end[-3] & 0xc7) == 0x44 && end[-3] != 0x44 && end[-2] == 0x24;
    if (loads_argument) end -= (end[-5] & 0xf0) == 0x40 ? 5 : 4;
    if (end[-6] == kToR8Instead || end[-5] != kMoveToEax || end[-2] != 0 || end[-1] != 0) return std::nullopt;
    return end[-4] | end[-3] << 8;
  }

  void set_result(long result) const { value_[REG_RAX] = result; }
  void move_pc(long bytes) const { value_[REG_RIP] += bytes; }
  void go_on_at(uintptr_t pc, uintptr_t sp, uint64_t second_argument) const {
    value_[REG_RIP] = static_cast<greg_t>(pc);
    value_[REG_RSP] = static_cast<greg_t>(sp);
    value_[REG_RSI] = static_cast<greg_t>(second_argument);
  }
  void prepare_call(long number, uint64_t /*first_argument*/) const { value_[REG_RAX] = number; }

 protected:
  ucontext_t* context_;

 private:
  greg_t* value_;
};

}  // namespace tracelens::platform
