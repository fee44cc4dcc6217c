#include "collector/inspect/holders/native_owners.h"

#include "collector/inspect/block_index.h"
#include "collector/profile/dotnet_modules.h"
#include "collector/profile/jit_memory.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::inspect {
namespace {

bool is_runtime_or_loader(std::string_view module) {
  const std::string_view name = symbols::base_name(module);
  return profile::is_dotnet_runtime(name) || name.starts_with("ld-linux") || name.starts_with("ld-musl");
}

// A buffer can have any old bytes in it, since the framework does not clear those that it pools.
bool may_own(const GcGraph& managed, uint32_t object) {
  constexpr auto kBuffers = std::to_array<std::string_view>(
      {"System.String", "System.Byte[]", "System.SByte[]", "System.Char[]", "System.Int16[]", "System.UInt16[]",
       "System.Int32[]", "System.UInt32[]", "System.Single[]", "System.Double[]"});
  return std::ranges::count(kBuffers, managed.types[managed.objects.sites[object]].name) == 0 &&
         !std::ranges::binary_search(managed.closed_handles, object);
}

}  // namespace

// Two kinds of block have no managed owner. The virtual machine's own all lead to each other, so the first Type or
// Thread object would get them all. What a library's globals reach is shared by all of its users.
NativeOwners::NativeOwners(const GcGraph& managed, HeapGraph& native, Modules& modules, const profile::Profile& profile)
    : native_(native), profile_(profile), states_(native.size()) {
  std::map<uint32_t, bool> is_runtimes;  // By site.
  for (uint32_t block = 0; block < native.size(); ++block) {
    const auto [known, is_new] = is_runtimes.try_emplace(native.sites[block]);
    if (const profile::Frame* frame = is_new ? allocator_of(known->first) : nullptr)
      known->second = is_runtime_or_loader(profile[frame->module]);
    if (!known->second) continue;
    states_[block] = State::kept_natively;
    if (profile::is_jit_working_memory(profile, profile.processes.front().heap_sites.stack[known->first],
                                       native.bytes_of(block)))
      jit_blocks_.push_back(block);
  }
  for (const auto& field : managed.statics) {
    if (!field.is_reference) from_static_fields_[field.address] = BlockIndex::kNone;
  }
  std::map<const Modules::Module*, bool> libraries{{nullptr, false}};
  const auto is_librarys = [&](const Modules::Module* module) {
    const auto [known, is_new] = libraries.try_emplace(module);
    if (is_new)
      known->second =
          symbols::module_origin(module->loaded.path, module->loaded.is_executable) != profile::Origin::runtime;
    return known->second;
  };
  const BlockIndex objects(managed.objects.blocks);
  for (const HeapGraph::Root& root : native.roots) {
    if (is_librarys(modules.at(root.address))) flood(root.target, State::kept_natively, {});
    if (const auto field = from_static_fields_.find(root.address); field != from_static_fields_.end()) {
      field->second = root.target;
    } else if (const uint32_t object = objects.find(root.address);
               object != BlockIndex::kNone && may_own(managed, object)) {
      const uint64_t word = (root.address - managed.objects.blocks.start(object)) / kWord;
      links_.push_back({object, static_cast<uint32_t>(std::min<uint64_t>(word, HeapGraph::kFarWord)), root.target});
    }
  }
  std::ranges::stable_sort(links_, {}, &Link::object);
}

// The innermost frame that is not libc's or the C++ library's.
const profile::Frame* NativeOwners::allocator_of(uint32_t site) const {
  const profile::HeapSites& sites = profile_.processes.front().heap_sites;
  if (site >= sites.size()) return nullptr;
  for (profile::StackId stack = sites.stack[site]; stack != profile::StackId::empty; stack = profile_[stack].parent) {
    const profile::Frame& frame = profile_[profile_[stack].frame];
    if (frame.managed || frame.origin != profile::Origin::runtime || is_runtime_or_loader(profile_[frame.module]))
      return &frame;
  }
  return nullptr;
}

std::span<const NativeOwners::Link> NativeOwners::links_of(uint32_t object) const {
  return {std::ranges::lower_bound(links_, object, {}, &Link::object),
          std::ranges::upper_bound(links_, object, {}, &Link::object)};
}

std::optional<uint32_t> NativeOwners::block_behind(uint64_t address) const {
  const auto field = from_static_fields_.find(address);
  const bool has_block = field != from_static_fields_.end() && field->second != BlockIndex::kNone;
  return has_block ? std::optional(field->second) : std::nullopt;
}

std::string NativeOwners::describe(uint32_t block) const {
  const profile::Frame* frame = allocator_of(native_.sites[block]);
  const std::string_view module =
      frame != nullptr && !frame->managed ? symbols::base_name(profile_[frame->module]) : "";
  // libSystem.Native is how managed code calls malloc.
  const bool has_library = !module.empty() && !module.starts_with("libSystem.Native.");
  return has_library ? "native memory of " + std::string(module) : "native memory";
}

void NativeOwners::flood(uint32_t first, State state, const std::function<void(uint32_t)>& visit) {
  std::vector<uint32_t> to_follow;
  const auto reach = [&](uint32_t block) {
    if (states_[block] != State::free) return;
    states_[block] = state;
    to_follow.push_back(block);
  };
  for (reach(first); !to_follow.empty();) {
    const uint32_t block = to_follow.back();
    to_follow.pop_back();
    if (visit && native_.sites[block] != HeapGraph::kUnrecorded) visit(block);
    for (const HeapGraph::Pointer pointer : native_.pointers_of(block)) reach(pointer.target);
  }
}

void NativeOwners::take(uint32_t first, const std::function<void(uint32_t)>& visit) {
  flood(first, State::taken, visit);
}

void NativeOwners::take_jit_memory(const std::function<void(uint32_t)>& visit) {
  for (const uint32_t block : jit_blocks_) {
    if (native_.is_lost[block]) continue;
    states_[block] = State::taken;
    visit(block);
  }
}

void NativeOwners::remove_taken() {
  for (uint32_t block = 0; block < native_.size(); ++block) {
    if (states_[block] != State::taken) continue;
    native_.sizes[block] = 0;
    native_.sites[block] = HeapGraph::kUnrecorded;
  }
}

}  // namespace tracelens::inspect
