#include "collector/symbols/symbolizer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "collector/symbols/module_rows.h"
#include "collector/symbols/unnamed_code.h"

namespace tracelens::symbols {

using profile::FrameId;
using profile::index;

Symbolizer::Symbolizer() {
  frame_of_location_ = {FrameId::none, intern({.function = profile::kCutFrame, .origin = profile::Origin::runtime}),
                        intern({.function = profile::kFoldedFrame, .origin = profile::Origin::runtime})};
}

FrameId Symbolizer::intern(const symbols::Symbol& symbol, FrameId inlined_into, bool inferred) {
  const profile::Frame frame{strings_.intern(symbol.function),
                             strings_.intern(symbol.module),
                             strings_.intern(symbol.file),
                             symbol.line,
                             inlined_into,
                             symbol.origin,
                             symbol.managed,
                             inferred};
  const FrameKey key{frame.function, frame.module, frame.file, frame.line, inlined_into, frame.origin, inferred};
  const auto [entry, is_new] = frame_ids_.try_emplace(key, FrameId{static_cast<uint32_t>(frames_.size())});
  if (is_new) frames_.push_back(frame);
  return entry->second;
}

symbols::ModuleSymbols& Symbolizer::symbols_of(size_t module) {
  std::unique_ptr<symbols::ModuleSymbols>& symbols = modules_[module].symbols;
  if (!symbols) symbols = symbols::ModuleSymbols::open(std::move(modules_[module].file));
  unused_modules_.erase(module);
  return *symbols;
}

void Symbolizer::close_files() {
  while (!unused_modules_.empty()) symbols_of(*unused_modules_.begin());
}

FrameId Symbolizer::name_in_module(const Location& location) {
  FrameId frame = FrameId::none;
  for (const symbols::Symbol& symbol : symbols_of(index(location.module)).resolve(location.address)) {
    frames_.push_back({.function = strings_.intern(symbol.function),
                       .module = strings_.intern(symbol.module),
                       .file = strings_.intern(symbol.file),
                       .line = symbol.line,
                       .inlined_into = frame,
                       .origin = symbol.origin,
                       .module_index = index(location.module),
                       .offset = location.address});
    frame = FrameId{static_cast<uint32_t>(frames_.size() - 1)};
  }
  return frame;
}

// Returns whether the name is final.
bool Symbolizer::name_generated(size_t id, const Location& location) {
  const std::optional<symbols::Symbol> symbol = location.runtime->resolve(location.address);
  if (symbol) frame_of_location_[id] = intern(*symbol);
  return symbol && !symbol->is_provisional;
}

void Symbolizer::learn(NewLocations news) {
  for (symbols::ModuleFile& file : news.modules) {
    if (file.descriptor >= 0) unused_modules_.insert(modules_.size());
    modules_.push_back({describe_module(file), std::move(file), nullptr});
  }
  for (Location& location : news.locations) {
    if (location.python != nullptr) {
      frame_of_location_.push_back(intern(python_names_.symbol(*location.python, location.address)));
      continue;
    }
    const size_t id = frame_of_location_.size();
    frame_of_location_.push_back(location.runtime ? FrameId::none : name_in_module(location));
    if (location.runtime && !name_generated(id, location)) unnamed_[id] = std::move(location);
  }
  limit_descriptors();
}

// A program may load new plug-ins for ever, and a collector with no descriptor left admits no process.
void Symbolizer::limit_descriptors() {
  constexpr size_t kMostHeld = 4096;
  const size_t most = std::min(kMostHeld, static_cast<size_t>(sysconf(_SC_OPEN_MAX)) / 8);
  while (unused_modules_.size() > most) {
    Module& oldest = modules_[unused_modules_.extract(unused_modules_.begin()).value()];
    // Only a build id can tell later whether the path still names that file.
    if (oldest.file.build_id.empty()) {
      oldest.symbols = symbols::ModuleSymbols::open(std::move(oldest.file));
    } else {
      close(std::exchange(oldest.file.descriptor, -1));
      oldest.file.search = {};
    }
  }
}

FrameId Symbolizer::tail_caller(FrameId caller, const std::string& function, jit::RuntimeWatcher* runtime) {
  const auto known = tail_callers_.find({caller, function});
  if (known != tail_callers_.end()) return known->second;
  if (runtime == nullptr) return FrameId::none;
  const profile::Frame& frame = frames_[index(caller)];
  const std::optional<symbols::Symbol> shim = runtime->tail_caller(
      {strings_[frame.function], strings_[frame.module], strings_[frame.file], frame.line, frame.origin, true},
      function);
  return tail_callers_[{caller, function}] = shim ? intern(*shim, {}, true) : FrameId::none;
}

// Managed code reaches libc through a native shim, which often ends in a jump and so is not on the stack.
void Symbolizer::add_tail_callers(UnnamedProfile& draft) {
  profile::Profile& profile = draft.profile;
  std::map<std::pair<profile::StackId, FrameId>, profile::StackId> added;
  for (size_t number = 0; number < profile.processes.size(); ++number) {
    const auto runtime = draft.runtimes.find(number);
    if (runtime == draft.runtimes.end() && tail_callers_.empty()) continue;
    const auto extend = [&](profile::StringId function, profile::StackId& stack) {
      const FrameId caller = profile[stack].frame;
      if (!frames_[index(caller)].managed) return;
      const FrameId shim = tail_caller(caller, profile[function],
                                       runtime != draft.runtimes.end() ? runtime->second.watcher.get() : nullptr);
      if (shim == FrameId::none) return;
      const profile::StackId next{static_cast<uint32_t>(profile.nodes.size())};
      const auto [entry, is_new] = added.try_emplace({stack, shim}, next);
      if (is_new) profile.nodes.push_back({stack, shim});
      stack = entry->second;
    };
    const auto extend_all = [&](auto& sites) {
      for (auto& site : sites) extend(site.key.function, site.key.stack);
    };
    profile::Process& process = profile.processes[number];
    profile::HeapSites& heap = process.heap_sites;
    for (size_t row = 0; row < heap.size(); ++row) extend(heap.function[row], heap.stack[row]);
    extend_all(process.call_sites), extend_all(process.mapping_sites);
    extend_all(process.bad_frees), extend_all(process.open_descriptors);
  }
}

profile::Profile Symbolizer::finish(UnnamedProfile draft) {
  std::erase_if(unnamed_, [&](const auto& entry) {
    const auto& [id, location] = entry;
    if (name_generated(id, location)) return true;
    if (frame_of_location_[id] == FrameId::none) {
      frame_of_location_[id] = intern({.function = fmt::format("{:#x}", location.address + 1)});
    }
    return std::ranges::any_of(draft.runtimes, [&](const auto& runtime) {
      return runtime.second.has_ended && runtime.second.watcher == entry.second.runtime;
    });
  });

  profile::Profile& profile = draft.profile;
  for (profile::Node& node : profile.nodes) node.frame = frame_of_location_[index(node.frame)];
  add_tail_callers(draft);
  for (const Module& module : modules_) {
    profile.modules.push_back(module.row);
    if (module.symbols) describe_names(module.symbols->status(), profile.modules.back());
  }
  note_troubles(profile);

  // Our strings go after the draft's own. Both tables start with "".
  const auto offset = static_cast<uint32_t>(profile.strings.size()) - 1;
  profile.strings.insert(profile.strings.end(), strings_.all().begin() + 1, strings_.all().end());
  profile.frames = frames_;
  for (profile::Frame& frame : profile.frames) {
    for (profile::StringId* id : {&frame.function, &frame.module, &frame.file}) {
      if (*id != profile::StringId::empty) *id = profile::StringId{index(*id) + offset};
    }
  }
  advise_on_unnamed_code(profile);
  return std::move(profile);
}

}  // namespace tracelens::symbols
