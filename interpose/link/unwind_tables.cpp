#include "interpose/link/unwind_tables.h"

#include <algorithm>

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"
#include "interpose/protocol/unwinding.h"
#include "interpose/unwind/frame_index.h"

namespace tracelens {
namespace {

using protocol::UnwindMessage;
using protocol::Word;
using unwind::FrameTable;

// A module whose tables the collector was asked for.
struct AskedModule {
  std::atomic<const void*> handle;  // Null in a free entry.
  void* debug_frame;                // Our copy, or null.
};
constexpr uint32_t kMostAskedModules = 4096;

// These change only under the ProcessLock.
constinit unwind::FrameIndex frame_index{};
constinit AskedModule asked_modules[kMostAskedModules]{};
constinit std::atomic<uint32_t> asked_count = 0;

AskedModule* find_asked(const void* handle) {
  for (AskedModule& entry : std::span(asked_modules, asked_count.load(std::memory_order_acquire))) {
    if (entry.handle.load(std::memory_order_acquire) == handle) return &entry;
  }
  return nullptr;
}

unwind::FrameIndex::Host host_under(ProcessLock& lock) {
  return {[](void* held, size_t bytes) { return map_own_memory(bytes, *static_cast<ProcessLock*>(held)); },
          [](uintptr_t start, uintptr_t end) {
            if (wiped_on_fork.rules.forget(start, end)) ++wiped_on_fork.unloads;
          },
          &lock};
}

size_t ask_about(const platform::Module& module, UnwindMessage question, Word offset, std::span<Word> answer) {
  const Word fields[] = {static_cast<Word>(question), module.start, offset};
  return ask_ahead(protocol::MessageType::unwinding, fields, answer);
}

// Null on failure. Zeros follow it, which end a number that a damaged table left open.
void* copy_debug_frame(const platform::Module& module, uint64_t bytes) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 30;
  constexpr size_t kSpareBytes = 64;
  auto* copy = static_cast<Word*>(bytes != 0 && bytes <= kMostBytes ? map_own_memory(bytes + kSpareBytes) : nullptr);
  for (uint64_t done = 0; copy != nullptr && done < bytes; done += protocol::kTablePieceBytes) {
    const size_t words =
        (std::min<uint64_t>(bytes - done, protocol::kTablePieceBytes) + sizeof(Word) - 1) / sizeof(Word);
    if (ask_about(module, UnwindMessage::read_table, done, {copy + done / sizeof(Word), words}) == words) continue;
    unmap_own_memory(copy);
    return nullptr;
  }
  return copy;
}

// False if another thread has got ahead, or there is no room.
bool index_tables(const platform::Module& module, const protocol::FileTables& tables, void* debug_frame) {
  ProcessLock lock;
  AskedModule* entry = find_asked(nullptr);
  if (find_asked(module.handle) != nullptr || (entry == nullptr && asked_count == kMostAskedModules)) return false;
  if (entry == nullptr) entry = &asked_modules[asked_count++];
  if (debug_frame != nullptr) {
    frame_index.add(
        {FrameTable::Kind::debug_frame, static_cast<uint8_t*>(debug_frame), tables.debug_frame_bytes, module.bias},
        module.handle, host_under(lock));
  }
  const uintptr_t eh_frame = module.bias + tables.eh_frame_address;
  if (module.unwind_index == nullptr && module.contains(eh_frame) && tables.eh_frame_bytes <= module.end - eh_frame) {
    frame_index.add({FrameTable::Kind::eh_frame, reinterpret_cast<const uint8_t*>(eh_frame), tables.eh_frame_bytes},
                    module.handle, host_under(lock));
  }
  entry->debug_frame = debug_frame;
  // The free of that record tells of the module's end, also in a child that has not announced the module.
  FreeFilter::add(module.handle);
  entry->handle.store(module.handle, std::memory_order_release);
  return true;
}

void fetch_tables(const platform::Module& module) {
  Word answer[sizeof(protocol::FileTables) / sizeof(Word)]{};
  ask_about(module, UnwindMessage::find_tables, 0, answer);
  const protocol::FileTables tables{answer[0], answer[1], answer[2]};
  void* debug_frame = copy_debug_frame(module, tables.debug_frame_bytes);
  if (!index_tables(module, tables, debug_frame) && debug_frame != nullptr) unmap_own_memory(debug_frame);
}

// Start-up code registers a module's own table on some systems.
bool is_indexed_by_module(const uint8_t* table) {
  const uintptr_t address = unwind::first_described_address(table);
  platform::Module module;
  return platform::find_module(address, module) && module.unwind_index != nullptr && platform::is_code(module, address);
}

}  // namespace

bool find_unindexed_entry(uintptr_t address, unwind::FrameEntry& entry) {
  // glibc describes all but the code that stacks start in, and musl nothing.
  if (inherited.libc.contains(address) || inherited.loader.contains(address)) return false;
  if (platform::Module module; platform::find_module(address, module) && find_asked(module.handle) == nullptr) {
    if (asked_count < kMostAskedModules) fetch_tables(module);
  }
  if (frame_index.is_empty()) return false;
  const ProcessLock lock;
  return frame_index.find(address, entry);
}

void register_tables(const void* owner, const uint8_t* const* tables) {
  deregister_tables(owner);
  // The index announces its memory, which a child must not do through its parent's ring.
  if (wiped_on_fork.status == Status::tracing && is_vfork_child()) return;
  for (; platform::is_readable(reinterpret_cast<uintptr_t>(tables)) && *tables != nullptr; ++tables) {
    if (is_indexed_by_module(*tables)) continue;
    ProcessLock lock;
    frame_index.add({FrameTable::Kind::registered, *tables}, owner, host_under(lock));
  }
}

void deregister_tables(const void* owner) {
  if (frame_index.is_empty()) return;
  ProcessLock lock;
  frame_index.remove(owner, host_under(lock));
}

void forget_tables_of_module(const void* handle) {
  AskedModule* entry = handle != nullptr ? find_asked(handle) : nullptr;
  if (entry == nullptr) return;
  deregister_tables(handle);
  if (entry->debug_frame != nullptr) unmap_own_memory(entry->debug_frame);
  entry->handle.store(nullptr, std::memory_order_release);
  FreeFilter::remove(handle);
}

void forget_tables_of_all_modules() {
  for (const AskedModule& entry : std::span(asked_modules, asked_count)) forget_tables_of_module(entry.handle);
}

}  // namespace tracelens
