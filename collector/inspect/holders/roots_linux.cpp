#include "collector/inspect/holders/roots.h"

#include <fmt/format.h>

#include "collector/inspect/holders/frames.h"
#include "collector/inspect/holders/unnamed_roots.h"
#include "collector/profile/holder_kinds.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::inspect {
namespace {

namespace kind = profile::holder_kind;

// From the best evidence to the worst. Only the first few kinds of root are known to be in use: a word of a frame that
// no variable covers may be left over from an earlier call.
enum class Evidence : uint8_t {
  global,
  thread_local_variable,
  local,
  runtime_global,
  frame,
  borrowed,
  thread,
  elsewhere,
  unplaced,
};

// A caller outlives what it calls, and the main thread the others.
uint64_t rank_of(Evidence evidence, bool is_other_thread = false, size_t callers = 0) {
  return uint64_t{static_cast<uint8_t>(evidence)} << 32 | uint64_t{is_other_thread} << 31 | callers;
}

// Where the executable's thread-local variables lie, from a thread's descriptor. The ABI fixes that on x86-64, where
// they end at it. Elsewhere it depends on the size of libc's descriptor.
uint64_t bytes_of_executables_storage([[maybe_unused]] const symbols::ElfFile& elf) {
#if defined(__x86_64__)
  const Elf64_Ehdr& header = elf.header();
  const std::string table = elf.file().read(header.e_phoff, uint64_t{header.e_phnum} * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr& segment : symbols::records<Elf64_Phdr>(table)) {
    const uint64_t alignment = std::max<uint64_t>(segment.p_align, 1);
    if (segment.p_type == PT_TLS) return segment.p_memsz + (-(segment.p_vaddr + segment.p_memsz) & (alignment - 1));
  }
#endif
  return 0;
}

class RootSorter {
 public:
  RootSorter(const HeapGraph& graph, Modules& modules, Links& links)
      : graph_(graph), modules_(modules), links_(links), executable_(modules.executable()) {
    if (executable_ != nullptr && executable_->data)
      storage_bytes_ = bytes_of_executables_storage(executable_->data->elf());
    for (size_t number = 0; number < graph.stacks.size(); ++number) {
      const HeapGraph::Stack& stack = graph.stacks[number];
      stacks_.add(stack.span.start, stack.span.end, number);
      stacks_.add(HeapGraph::register_address(number, 0), HeapGraph::register_address(number + 1, 0), number);
      storage_.add(stack.thread.descriptor - storage_bytes_, stack.thread.descriptor, number);
    }
    stacks_.seal();
    storage_.seal();
  }

  void add(const HeapGraph::Root& root) {
    if (const size_t* stack = storage_.find(root.address)) return add_thread_local(root, graph_.stacks[*stack]);
    if (const size_t* stack = stacks_.find(root.address)) return add_from_stack(root, *stack);
    if (Modules::Module* module = modules_.at(root.address)) return add_global(root, *module);
    if (root.address == 0)
      return add_unnamed(root, kind::kOther, "registers and the kernel", rank_of(Evidence::unplaced));
    add_unnamed(root, kind::kOther, "memory outside the heap", rank_of(Evidence::elsewhere));
  }

  std::vector<Group> take_groups() { return std::move(groups_); }

 private:
  Group& group(const char* kind, const std::string& name, const std::string& type, uint64_t rank) {
    // Neighbouring roots are mostly of one variable.
    if (Group* latest = groups_.empty() ? nullptr : &groups_[latest_group_];
        latest != nullptr && latest->rank == rank && latest->kind == kind && latest->name == name &&
        latest->type == type)
      return *latest;
    latest_group_ = places_.try_emplace({kind, name, type, rank}, groups_.size()).first->second;
    if (latest_group_ == groups_.size()) groups_.push_back({kind, name, type, rank, true});
    return groups_[latest_group_];
  }

  void add_unnamed(const HeapGraph::Root& root, const char* kind, const std::string& name, uint64_t rank) {
    group(kind, name, "", rank).entries.push_back(links_.entry(root.target, root.offset, nullptr));
  }

  // For a root that the module's debug file would name. `offset` is as in Holder::offsets.
  void add_stripped(const HeapGraph::Root& root, const char* kind, const std::string& name, uint64_t rank,
                    const HeapGraph::Module& module, uint64_t offset) {
    add_unnamed(root, kind, name, rank);
    std::shared_ptr<UnnamedRoots>& unnamed = groups_[latest_group_].unnamed;
    if (!unnamed) unnamed = std::make_shared<UnnamedRoots>(UnnamedRoots{module.index});
    // Two modules can have one name.
    if (unnamed->module_index == module.index) unnamed->words.push_back({root.target, offset});
  }

  // `address` is the root's, counted as the variable's start is.
  void add_variable(const HeapGraph::Root& root, const char* kind, const symbols::Variable& variable, uint64_t address,
                    uint64_t rank) {
    symbols::DataType* type = variable.type;
    const symbols::Member* member = type != nullptr ? type->member_at(address - variable.start) : nullptr;
    if (member != nullptr && member->is_weak) rank = rank_of(Evidence::borrowed);
    group(kind, variable.name, type != nullptr ? type->name() : "", rank)
        .entries.push_back(links_.entry(root.target, root.offset, member));
  }

  // libc's pointers to the program's blocks, as in its list of exit handlers, do not own them.
  void add_global(const HeapGraph::Root& root, Modules::Module& module) {
    const HeapGraph::Module& loaded = module.loaded;
    const bool is_runtime = symbols::module_origin(loaded.path, loaded.is_executable) == profile::Origin::runtime;
    const uint64_t rank = rank_of(is_runtime ? Evidence::runtime_global : Evidence::global);
    const uint64_t address = root.address - loaded.bias;
    if (&module != latest_module_ || !latest_global_ || address - latest_global_->start >= latest_global_->bytes)
      latest_global_ = module.data ? module.data->global_at(address) : std::nullopt;
    latest_module_ = &module;
    if (latest_global_) return add_variable(root, kind::kGlobal, *latest_global_, address, rank);
    add_stripped(root, kind::kGlobal, fmt::format("globals of {}", loaded.name), rank, loaded, address);
  }

  void add_thread_local(const HeapGraph::Root& root, const HeapGraph::Stack& stack) {
    const uint64_t rank = rank_of(Evidence::thread_local_variable);
    const uint64_t offset = root.address - (stack.thread.descriptor - storage_bytes_);
    if (const std::optional<symbols::Variable> variable = executable_->data->thread_local_at(offset))
      return add_variable(root, kind::kThreadLocal, *variable, offset, rank);
    const std::string name = fmt::format("thread-locals of {}", executable_->loaded.name);
    add_stripped(root, kind::kThreadLocal, name, rank, executable_->loaded, offset);
  }

  void add_from_stack(const HeapGraph::Root& root, size_t number) {
    const HeapGraph::Stack& stack = graph_.stacks[number];
    if (!unwound_.contains(number)) unwound_[number] = unwind_stack(graph_, number, modules_);
    const auto& [frames, owners] = unwound_[number];
    const auto owner = owners.find(root.address);
    size_t at = owner != owners.end() ? owner->second : frames.size();
    if (owner == owners.end() && stack.span.contains(root.address))
      at = std::ranges::upper_bound(frames, root.address, {}, &StackFrames::Frame::top) - frames.begin();
    if (at == frames.size()) {
      const std::string name = stack.is_main ? "the main thread" : fmt::format("thread {}", stack.name);
      return add_unnamed(root, kind::kStack, name, rank_of(Evidence::thread, !stack.is_main));
    }
    const size_t callers = frames.size() - at;
    for (symbols::Variable local : frames[at].locals) {
      if (root.address - local.start >= local.bytes) continue;
      local.name = fmt::format("{} in {}", local.name, frames[at].function);
      return add_variable(root, kind::kStack, local, root.address, rank_of(Evidence::local, !stack.is_main, callers));
    }
    const StackFrames::Frame& frame = frames[at];
    const uint64_t rank = rank_of(Evidence::frame, !stack.is_main, callers);
    if (frame.unnamed_in == nullptr) return add_unnamed(root, kind::kStack, frame.function, rank);
    add_stripped(root, kind::kStack, frame.function, rank, *frame.unnamed_in, frame.offset);
  }

  const HeapGraph& graph_;
  Modules& modules_;
  Links& links_;
  Modules::Module* executable_;
  uint64_t storage_bytes_ = 0;
  symbols::RangeMap<size_t> stacks_;
  symbols::RangeMap<size_t> storage_;
  std::map<size_t, StackFrames> unwound_;
  std::map<std::tuple<std::string_view, std::string, std::string, uint64_t>, size_t> places_;
  std::vector<Group> groups_;
  size_t latest_group_ = 0;
  const Modules::Module* latest_module_ = nullptr;
  std::optional<symbols::Variable> latest_global_;
};

}  // namespace

std::vector<Group> group_roots(const HeapGraph& graph, Modules& modules, Links& links) {
  RootSorter sorter(graph, modules, links);
  for (const HeapGraph::Root& root : graph.roots) sorter.add(root);
  return sorter.take_groups();
}

}  // namespace tracelens::inspect
