#include "interpose/link/modules.h"

#include <climits>
#include <cstring>
#include <utility>

#include "interpose/link/link.h"
#include "interpose/link/patched_modules.h"
#include "interpose/link/unwind_tables.h"
#include "interpose/platform/loading.h"
#include "interpose/unwind/code.h"

namespace tracelens {
namespace {

constexpr uint32_t kMaxModules = 8192;

struct Announced {
  std::atomic<const void*> handle;  // Null in a free entry.
  uintptr_t start;
  uintptr_t end;
  uint64_t id;
};

constinit Announced announced[kMaxModules]{};
std::atomic<uint32_t> used;
uint64_t last_id = 0;

Announced* find(const void* handle) {
  for (Announced& entry : std::span(announced, used.load(std::memory_order_acquire))) {
    if (entry.handle.load(std::memory_order_acquire) == handle) return &entry;
  }
  return nullptr;
}

// The free of a module's record tells of its end, so it must get past the filter.
void set_handle(Announced& entry, const void* handle) {
  if (handle != nullptr) FreeFilter::add(handle);
  // Pairs with the acquire load in find(): a thread that skips the announcement comes after it.
  if (const void* old = entry.handle.exchange(handle, std::memory_order_release)) FreeFilter::remove(old);
}

void set_record(const void* record) {
  if (record != nullptr) FreeFilter::add(record);
  if (const void* old = std::exchange(this_thread().module_record, record)) FreeFilter::remove(old);
}

void send(const platform::Module& module, uint64_t id) {
  constexpr size_t kMaxBuildId = 64;
  static char text[kMaxBuildId + PATH_MAX];
  const bool is_executable = module.path[0] == '\0';
  const std::string_view build_id = platform::build_id(module);
  const size_t id_bytes = build_id.size() <= kMaxBuildId ? build_id.size() : 0;
  const char* path = is_executable ? platform::executable_path() : module.path;
  const size_t path_bytes = strnlen(path, PATH_MAX);
  if (id_bytes > 0) memcpy(text, build_id.data(), id_bytes);
  memcpy(text + id_bytes, path, path_bytes);
  const auto role = module.start == inherited.tracer.start ? protocol::ModuleRole::tracer
                    : is_executable                        ? protocol::ModuleRole::executable
                                                           : protocol::ModuleRole::library;
  const uintptr_t end = module.start == inherited.loader.start ? inherited.loader.end : module.end;
  const protocol::Word fields[] = {id, module.bias, module.start, end, static_cast<protocol::Word>(role), id_bytes};
  send_ahead(protocol::MessageType::module_loaded, fields, {text, id_bytes + path_bytes});
}

void announce(const platform::Module& module) {
  if (find(module.handle) != nullptr) return;
  {
    const ProcessLock lock;
    if (find(module.handle) != nullptr) return;
    Announced* entry = find(nullptr);
    if (entry == nullptr && used == kMaxModules) return;
    if (entry == nullptr) entry = &announced[used++];
    entry->start = module.start;
    entry->end = module.end;
    entry->id = ++last_id;
    send(module, entry->id);
    set_handle(*entry, module.handle);
  }
  const Muted muted;
  inherited.runtime.module_seen(module.path);
  inherited.runtime.module_loaded(module);
}

void announce_if_mapped() {
  const void* record = this_thread().module_record;
  platform::Module module;
  if (record == nullptr || !platform::describe_module_record(record, module)) return;
  set_record(nullptr);
  watch_frame_registration(module, false);
  announce(module);
  await_modules_opened();
  if (patch_new_module != nullptr) patch_new_module(module);
}

}  // namespace

void announce_loaded_modules() {
  platform::for_each_module(announce);
  platform::for_each_module([](const platform::Module& module) { watch_frame_registration(module, true); });
  await_modules_opened();
}

void announce_module(const platform::Module& module) { announce(module); }

void note_calloc_by_loader(const void* block, size_t bytes) {
  const platform::ErrnoKeeper keeper;
  announce_if_mapped();
  if (platform::may_be_module_record(bytes)) set_record(block);
}

void note_end_of_loading() {
  const platform::ErrnoKeeper keeper;
  announce_if_mapped();
}

void forget_modules() {
  for (Announced& entry : std::span(announced, used.exchange(0))) set_handle(entry, nullptr);
}

uint64_t note_free_by_loader(const void* block) {
  const platform::ErrnoKeeper keeper;
  if (this_thread().module_record == block) set_record(nullptr);
  announce_if_mapped();
  forget_patches(block);
  Announced* entry = find(block);
  forget_tables_of_module(block);
  if (entry == nullptr) return 0;
  const ProcessLock lock;
  wiped_on_fork.rules.forget(entry->start, entry->end);
  ++wiped_on_fork.unloads;
  set_handle(*entry, nullptr);
  return entry->id;
}

unwind::Rule rule_without_table(uintptr_t call) {
  platform::Module module;
  return platform::find_module(call, module) ? unwind::kFramePointerRule
                                             : inherited.runtime.rule_for_generated_code(call);
}

unwind::Code find_code(uintptr_t address) {
  platform::Module module;
  if (!platform::find_module(address, module)) {
    // A stray frame pointer leads to words that point into the stack, or nowhere.
    constexpr uintptr_t kNearby = 1 << 20;
    const uintptr_t left_at = this_thread().left_stack_at;
    const uintptr_t here = left_at != 0 ? left_at : reinterpret_cast<uintptr_t>(&module);
    const uintptr_t top = platform::stack_top_above(here);
    return {(address - here >= kNearby || address > top) && platform::is_readable(address)};
  }
  announce(module);
  return {platform::is_code(module, address), module.unwind_index, inherited.loader.start == inherited.libc.start,
          inherited.libc.contains(address), inherited.loader.contains(address)};
}

}  // namespace tracelens
