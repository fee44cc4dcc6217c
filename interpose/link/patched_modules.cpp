#include "interpose/link/patched_modules.h"

#include <algorithm>

#include "interpose/platform/platform.h"

#include "interpose/link/link.h"

namespace tracelens {
namespace {

constexpr uint32_t kMaxPatchedModules = 256;

constinit PatchedModule patched[kMaxPatchedModules]{};
constinit std::atomic<uint32_t> patched_count = 0;

PatchedModule* free_patch_entry() {
  PatchedModule* entry = std::ranges::find_if(patched, [](const PatchedModule& each) { return each.start == 0; });
  return entry != std::end(patched) ? entry : nullptr;
}

}  // namespace

size_t ask_about_patches(protocol::PatchStep step, const platform::Module& module, uint64_t argument,
                         std::span<uint64_t> answer) {
  const protocol::Word fields[] = {static_cast<protocol::Word>(step), module.start, argument};
  return ask_ahead(protocol::MessageType::patching, fields, answer);
}

std::span<const PatchedModule> patched_modules() { return {patched, patched_count.load(std::memory_order_acquire)}; }

bool has_room_for_patched_module() { return free_patch_entry() != nullptr; }

void add_patched_module(const platform::Module& module, protocol::PatchArea* area) {
  PatchedModule* entry = free_patch_entry();
  entry->end = module.end;
  entry->handle = module.handle;
  entry->is_executable = module.path[0] == '\0';
  entry->area = area;
  entry->start = module.start;
  patched_count = std::max<uint32_t>(patched_count, entry - patched + 1);
}

void forget_patches(const void* handle) {
  for (PatchedModule& entry : std::span(patched, patched_count)) {
    if (entry.start == 0 || entry.handle != handle) continue;
    entry.start = 0;
    platform::unmap(entry.area, entry.area->bytes());
  }
}

bool is_patched(const platform::Module& module) {
  return std::ranges::any_of(patched_modules(), [&](const PatchedModule& each) { return each.start == module.start; });
}

bool is_executable_patched() { return std::ranges::any_of(patched_modules(), &PatchedModule::is_executable); }

bool is_linked_allocators_code(uintptr_t address) {
  for (const PatchedModule& module : patched_modules()) {
    const uintptr_t start = module.start;
    if (start == 0 || address < start || address >= module.end) continue;
    const std::span spans(module.area->spans(), module.area->span_count);
    // A return address may be just past its function.
    const auto span = std::ranges::lower_bound(spans, address, {}, &protocol::CodeSpan::end);
    return span != spans.end() && span->start < address;
  }
  return false;
}

}  // namespace tracelens
