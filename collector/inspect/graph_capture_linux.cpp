#include "collector/inspect/graph_capture.h"

#include "collector/inspect/module_file.h"
#include "collector/platform/container.h"
#include "collector/symbols/native/origin.h"
#include "collector/symbols/native/process_root.h"

namespace tracelens::inspect {
namespace {

// A thread's descriptor and its thread-local variables lie above its frames. So may a fiber's neighbours.
Span frames_in_use(const Layout& layout, const Thread& thread) {
  const Region* region = layout.region_at(thread.stack_pointer);
  if (region == nullptr) return {};
  const Span above{thread.stack_pointer / kWord * kWord, region->span.end};
  if (region->name == "[stack]") return above;
  return above.contains(thread.descriptor) ? Span{above.start, thread.descriptor} : Span{};
}

void add_sizes_and_sites(const track::BlockTable& table, HeapGraph& graph) {
  using track::HeapTracker;
  const BlockList blocks = std::exchange(graph.blocks, {});
  if (!blocks.chunks.sites.empty()) {
    for (const uint32_t site : blocks.chunks.sites) {
      site == HeapTracker::kUnrecorded ? graph.add_block(0, HeapGraph::kUnrecorded)
                                       : graph.add_block(blocks.bytes_of(graph.size()), site & ~HeapTracker::kRootBit);
    }
    return;
  }
  // Those that a forked child has inherited are not in the table.
  const auto skip_to = [&](uint64_t address) {
    while (graph.size() < blocks.size() && blocks.start(graph.size()) < address)
      graph.add_block(0, HeapGraph::kUnrecorded);
  };
  table.for_each_in_order([&](uint64_t address, track::Block block) {
    skip_to(address);
    if (block.site != HeapTracker::kUnrecorded && graph.size() < blocks.size() && blocks.start(graph.size()) == address)
      graph.add_block(block.size, block.site & ~HeapTracker::kRootBit);
  });
  skip_to(UINT64_MAX);
}

// A file that was replaced since it was loaded would give wrong names.
std::optional<symbols::InputFile> open_if_loaded(const Subject& subject, Memory& memory,
                                                 const track::MemorySource& module) {
  const std::optional<symbols::ElfFile> elf = open_module_file(subject.view, module);
  if (!elf) return std::nullopt;
  if (const Elf64_Shdr* note = elf->section(".note.gnu.build-id")) {
    const std::string in_file = elf->content(note);
    std::string in_memory(in_file.size(), '\0');
    memory.read(module.bias + note->sh_addr, in_memory.data(), in_memory.size());
    if (in_memory != in_file) return std::nullopt;
  }
  return symbols::InputFile::adopt(dup(elf->file().descriptor()));
}

void add_modules(const Subject& subject, HeapGraph& graph) {
  Memory memory(subject.view, subject.pid, subject.meanwhile);
  const std::vector<track::MemorySource>& sources = subject.state.sources.modules();
  const auto root = symbols::ProcessRoot::of(subject.view.folder.get());
  for (const symbols::AddressSpace::Module& loaded : subject.state.space.modules()) {
    const auto source = std::ranges::find_if(
        sources, [&](const track::MemorySource& each) { return each.id == loaded.id && each.start == loaded.start; });
    if (source == sources.end()) continue;
    const bool has_link = source->is_executable && !subject.state.started_as.empty();
    graph.modules.push_back({source->path,
                             source->is_executable,
                             source->bias,
                             {source->start, source->end},
                             open_if_loaded(subject, memory, *source),
                             profile::index(source->id),
                             {.root = root},
                             std::string(symbols::base_name(has_link ? subject.state.started_as : source->path))});
  }
}

}  // namespace

std::shared_ptr<HeapGraph> begin_graph(Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                                       uint64_t room) {
  constexpr uint64_t kMostStackBytes = uint64_t{1} << 20;
  constexpr uint64_t kBytesPerBlock = 16;  // In the graph's columns.
  auto graph = std::make_shared<HeapGraph>();
  graph->room = room - std::min(room, kBytesPerBlock * layout.blocks.size());
  graph->reserve(layout.blocks.size_with_chunks());
  for (const Region& region : layout.regions) {
    if (region.is_accessible && !region.is_writable && region.name.starts_with('/'))
      graph->constants.append(region.span);
  }
  for (const Thread& thread : threads) {
    const Span span = frames_in_use(layout, thread);
    const uint64_t bytes = std::min({span.bytes(), kMostStackBytes, graph->room});
    graph->room -= bytes;
    const bool is_main = span.bytes() != 0 && layout.region_at(span.start)->name == "[stack]";
    graph->stacks.push_back({thread, "", is_main, span, memory.words(span.start, bytes / kWord)});
  }
  return graph;
}

void complete_graph(const Subject& subject, HeapGraph& graph) {
  const decode::ProcessState& state = subject.state;
  if (graph.room == 0) {
    graph = {};
    graph.failure = "the pointers would not fit the collector's budget. Raise --max-memory";
    return;
  }
  try {
    add_modules(subject, graph);
    // Arrays that grow leave their earlier copies with the allocator, which adds up to a fifth to the collector's peak.
    platform::release_freed_memory();
    add_sizes_and_sites(state.heap.blocks(), graph);
    platform::release_freed_memory();
  } catch (const Undetermined& undetermined) {
    graph.failure = undetermined.reason;
  } catch (const std::bad_alloc&) {
    graph.failure = "the collector had too little memory";
  }
  for (HeapGraph::Stack& stack : graph.stacks) {
    const auto known = state.thread_of_tid.find(stack.thread.tid);
    if (known != state.thread_of_tid.end()) stack.name = state.threads[known->second].name;
  }
}

}  // namespace tracelens::inspect
