#include "collector/inspect/holders/frames.h"

#include <fmt/format.h>

#include "collector/profile/function_names.h"

namespace tracelens::inspect {
namespace {

#if defined(__x86_64__)
constexpr unsigned kStackRegister = 7;
#else
constexpr unsigned kStackRegister = 31;
#endif

std::string function_of_frame(const Modules::Module& module, uint64_t address) {
  const std::string function = module.data->function_at(address);
  if (function.empty()) return fmt::format("a function of {}", module.loaded.name);
  return profile::short_name(function);
}

}  // namespace

StackFrames unwind_stack(const HeapGraph& graph, size_t number, Modules& modules) {
  constexpr size_t kMostFrames = 1024;
  constexpr uint64_t kAddressBits = (uint64_t{1} << 48) - 1;  // A return address may be signed, in its top bits.
  const HeapGraph::Stack& stack = graph.stacks[number];
  std::vector<uint64_t> registers = stack.thread.frame_registers;
  StackFrames result;
  if (registers.empty()) return result;
  std::vector<uint64_t> places;  // Where each register's value in the present frame was found.
  for (size_t at = 0; at < registers.size(); ++at) places.push_back(HeapGraph::register_address(number, at));

  for (uint64_t pc = registers.back(); result.frames.size() < kMostFrames;) {
    Modules::Module* module = modules.at(pc);
    if (module == nullptr || !module->data) break;
    const uint64_t address = pc - module->loaded.bias;
    const std::optional<symbols::FrameRule> rule = module->rules->at(address, registers.size());
    if (!rule || rule->return_register >= registers.size()) break;
    const uint64_t top = registers[rule->top_register] + rule->top_offset;
    if (top < registers[kStackRegister] || top > stack.span.end) break;
    result.frames.push_back({top, function_of_frame(*module, address),
                             module->data->locals_at(address, {top, registers}), address,
                             module->data->function_at(address).empty() ? &module->loaded : nullptr});

    // Only the innermost function can have its return address still in a register.
    if (!rule->saved.contains(rule->return_register) && result.frames.size() > 1) break;
    for (const auto& [saved, offset] : rule->saved) {
      result.owners[std::exchange(places[saved], top + offset)] = result.frames.size() - 1;
      const uint64_t word = (top + offset - stack.span.start) / kWord;
      registers[saved] = word < stack.words.size() ? stack.words[word] : 0;
    }
    registers[kStackRegister] = top;
    pc = (registers[rule->return_register] & kAddressBits) - 1;
  }
  return result;
}

}  // namespace tracelens::inspect
