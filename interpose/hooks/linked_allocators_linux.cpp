#include "interpose/hooks/linked_allocators.h"

#include <unistd.h>

#include <algorithm>

#include "interpose/hooks/start.h"
#include "interpose/link/inherited_heap.h"
#include "interpose/link/link.h"
#include "interpose/link/modules.h"
#include "interpose/link/patched_modules.h"
#include "interpose/platform/code_patch.h"
#include "interpose/protocol/allocator_entries.h"
#include "interpose/protocol/clock.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {
namespace {

using protocol::PatchArea;
using protocol::PatchFailure;
using protocol::PatchStep;
using protocol::Word;

struct EarlyMapping {
  protocol::CallRecord call;
  uintptr_t caller;
};
constinit EarlyMapping early_mappings[32]{};
constinit size_t early_mapping_count = 0;

void send_early_mappings() {
  for (EarlyMapping& early : std::span(early_mappings, std::exchange(early_mapping_count, 0))) {
    platform::Module module;
    if (!platform::find_module(early.caller, module) || !is_patched(module)) continue;
    early.call.inside_allocator = 1;
    note_allocators_mapping(early.call);
    early.call.began_ticks = static_cast<Word>(protocol::now(inherited.settings));
    early.call.duration_ticks = 1;
    if (HookScope scope{unwind::caller_frame()}) scope.record_call(protocol::MessageType::call, early.call, {});
  }
}

// The answer has come through memory that the program could write to.
bool is_whole(PatchArea& area, size_t bytes, const platform::Module& module) {
  return area.bytes() == bytes &&
         std::ranges::all_of(std::span(area.sites(), area.site_count), [&](const protocol::PatchSite& site) {
           return site.entry < allocator_entries::kLinkedEntryCount && site.length <= sizeof site.expected &&
                  module.contains(site.address) && platform::is_code(module, site.address);
         });
}

std::optional<PatchFailure> fill_and_install(const platform::Module& module, PatchArea& area, size_t bytes) {
  const std::span words(reinterpret_cast<Word*>(&area), bytes / sizeof(Word));
  if (ask_about_patches(PatchStep::assemble, module, reinterpret_cast<uintptr_t>(&area), words) != words.size() ||
      !is_whole(area, bytes, module) || !open_other_heap()) {
    return PatchFailure::no_room;
  }
  const void* preserver = platform::register_preserver();
  for (protocol::PatchSite& site : std::span(area.sites(), area.site_count)) {
    site.hook = reinterpret_cast<uintptr_t>(linked_entry_hook(site.entry));
    site.preserver = reinterpret_cast<uintptr_t>(preserver);
  }
  return platform::install_patches(module, area);
}

std::optional<PatchFailure> patch_module(const platform::Module& module, size_t bytes) {
  auto* area = static_cast<PatchArea*>(has_room_for_patched_module() ? platform::map_near(module, bytes) : nullptr);
  if (area == nullptr) return PatchFailure::no_room;
  const std::optional<PatchFailure> failure = fill_and_install(module, *area, bytes);
  if (failure) {
    platform::unmap(area, bytes);
    return failure;
  }
  add_patched_module(module, area);
  if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::patched, module.start);
  return std::nullopt;
}

// Other threads cannot be inside a module that is still being loaded.
template <bool kIsBeingLoaded>
void consider_module(const platform::Module& module) {
  for (const platform::Module* known : {&inherited.allocator, &inherited.libc, &inherited.loader, &inherited.tracer}) {
    if (known->contains(module.start)) return;
  }
  Word bytes = 0;
  if (is_patched(module) || !platform::may_contain_allocator(module)) return;
  if (ask_about_patches(PatchStep::study, module, 0, {&bytes, 1}) == 0 || bytes > protocol::kMaxPatchBytes) return;
  const bool is_safe = kIsBeingLoaded || platform::is_only_thread();
  const std::optional<PatchFailure> failure = is_safe ? patch_module(module, bytes) : PatchFailure::threads;
  if (failure) ask_about_patches(PatchStep::failed, module, static_cast<Word>(*failure));
}

enum class Outlook : uint8_t { unknown, no_allocator, allocator, sanitizer };
constinit Outlook outlook = Outlook::unknown;

void survey_module(const platform::Module& module) {
  const auto defines = [&](const char* name) {
    return platform::redirect_definition(module, name, nullptr) != nullptr;
  };
  const bool is_system = module.contains(reinterpret_cast<uintptr_t>(&outlook)) || defines("__libc_start_main") ||
                         defines("_dl_allocate_tls");
  if (is_system || !platform::may_contain_allocator(module)) return;
  outlook = std::max(outlook, defines("__sanitizer_set_report_path") ? Outlook::sanitizer : Outlook::allocator);
}

}  // namespace

void patch_linked_allocators() {
  keeps_early_mappings = false;
  if (inherited.heap_is_hidden) return;
  patch_new_module = consider_module<true>;
  if (outlook != Outlook::no_allocator) platform::for_each_module(consider_module<false>);
  send_early_mappings();
}

void keep_early_mapping(const protocol::CallRecord& call, uintptr_t caller) {
  if (early_mapping_count < std::size(early_mappings)) early_mappings[early_mapping_count++] = {call, caller};
}

}  // namespace tracelens

// glibc's start-up code calls this, if anybody defines it, before the constructors of each module. That is the last
// moment to patch an allocator before its first block: the C++ library's constructor, for one, allocates.
TRACELENS_EXPORT void __gmon_start__() {  // NOLINT: gprof's name
  using namespace tracelens;
  if (has_started) {
    if (patch_new_module != nullptr && this_thread().muted == 0 && ensure_joined()) note_end_of_loading();
    return;
  }
  // An allocator that starts before libc would miss its variables.
  if (outlook != Outlook::unknown || environ == nullptr) return;
  platform::Module caller;
  const auto here = reinterpret_cast<uintptr_t>(&outlook);
  if (platform::find_module(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), caller) && caller.contains(here))
    return;
  outlook = Outlook::no_allocator;
  platform::for_each_module(survey_module);
  if (outlook == Outlook::allocator) start(Moment::may_allocate);
}
