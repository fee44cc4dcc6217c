// The registers of a thread that a signal has interrupted.
#pragma once

#include <ucontext.h>

#include <optional>
#include <string_view>

#include "interpose/platform/platform.h"

namespace tracelens::platform {

class SignalRegisters {
 public:
  static constexpr uintptr_t kRedZone = 0;
  static constexpr uintptr_t kCallBytes = 4;
  static constexpr bool kResultReplacesFirstArgument = true;
  static uintptr_t finish_transfer() { return 0; }
  static uintptr_t restorer() { return 0; }  // The kernel has its own.

  explicit SignalRegisters(ucontext_t* context) : context_(context), state_(context->uc_mcontext) {}

  uintptr_t pc() const { return state_.pc; }
  uintptr_t sp() const { return state_.sp; }
  // Of a context that is about to enter a function.
  uintptr_t return_address() const { return context_->uc_mcontext.regs[30]; }
  std::string_view registers() const { return {reinterpret_cast<const char*>(state_.regs), 32 * sizeof(uint64_t)}; }
  // The first record after the registers: a header, two control words and 32 vectors.
  std::string_view vectors() const { return {reinterpret_cast<const char*>(state_.__reserved), 16 + 32 * 16}; }

  bool is_after_call() const { return is_call(pc() - kCallBytes); }
  bool is_before_call() const { return is_call(pc()); }
  long result() const { return static_cast<long>(state_.regs[0]); }
  uint64_t argument(int number) const { return state_.regs[number]; }
  // Its number is still in x8, but without the first argument that is of no use.
  static std::optional<long> evident_call() { return std::nullopt; }

  void set_result(long result) const { state_.regs[0] = result; }
  void move_pc(long bytes) const { state_.pc += bytes; }
  void prepare_call(long /*number*/, uint64_t first_argument) const { state_.regs[0] = first_argument; }

 protected:
  ucontext_t* context_;

 private:
  static bool is_call(uintptr_t address) {
    constexpr uint32_t kSvc = 0xd4000001;
    return is_readable(address) && *reinterpret_cast<const uint32_t*>(address) == kSvc;
  }

  mcontext_t& state_;
};

}  // namespace tracelens::platform
