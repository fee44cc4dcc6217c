#include "collector/symbolize/renaming.h"

#include "collector/profile/function_names.h"
#include "collector/profile/schema.h"
#include "collector/profile/string_table.h"

namespace tracelens::symbolize {
namespace {

using profile::FrameId;
using profile::StringId;

// Calls `visit` with every value of the type Id that the schema reaches from `value`.
template <class Id, class T, class Visit>
void for_each_id(T& value, const Visit& visit) {
  const auto enter = [&](const auto& field) { for_each_id<Id>(field.of(value), visit); };
  if constexpr (std::is_same_v<T, Id>) {
    visit(value);
  } else if constexpr (profile::Record<T>) {
    profile::for_each_field(profile::kFields<T>, enter);
  } else if constexpr (profile::TableRow<T>) {
    profile::for_each_field(profile::kColumns<T>, enter);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) for_each_id<Id>(*value, visit);
  } else if constexpr (requires { value.emplace_back(); }) {
    for (auto& element : value) for_each_id<Id>(element, visit);
  }
}

class FrameRewriter {
 public:
  FrameRewriter(profile::Profile& profile, const std::map<uint32_t, ModuleNames>& names)
      : profile_(profile), names_(names) {}

  void rewrite() {
    const std::vector<profile::Frame> old_frames = std::exchange(profile_.frames, {});
    std::vector<FrameId> new_ids;
    for (profile::Frame frame : old_frames) {
      if (frame.module_index && names_.contains(*frame.module_index) && !new_ids.empty()) {
        new_ids.push_back(innermost_at(frame));
        continue;
      }
      if (frame.inlined_into != FrameId::none) frame.inlined_into = new_ids[index(frame.inlined_into)];
      new_ids.push_back(add(frame));
    }
    for_each_id<FrameId>(profile_, [&](FrameId& id) { id = new_ids[index(id)]; });
    profile_.frames = std::move(frames_);
  }

 private:
  FrameId add(const profile::Frame& frame) {
    frames_.push_back(frame);
    return FrameId{static_cast<uint32_t>(frames_.size() - 1)};
  }

  StringId add(const std::string& text) {
    const auto [known, is_new] = strings_.try_emplace(text, StringId{static_cast<uint32_t>(profile_.strings.size())});
    if (is_new) profile_.strings.push_back(text);
    return known->second;
  }

  // The first old frame at an address is the outermost one there.
  FrameId innermost_at(const profile::Frame& old) {
    FrameId& id = innermost_[{*old.module_index, old.offset}];
    if (id != FrameId::none) return id;
    for (const symbols::Symbol& symbol : names_.at(*old.module_index).at(old.offset)) {
      profile::Frame frame = old;
      if (id != FrameId::none || !profile::is_unnamed(symbol.function)) {
        frame.function = add(symbol.function);
        frame.origin = symbol.origin;
      }
      frame.file = add(symbol.file);
      frame.line = symbol.line;
      frame.inlined_into = id;
      id = add(frame);
    }
    return id;
  }

  profile::Profile& profile_;
  const std::map<uint32_t, ModuleNames>& names_;
  std::vector<profile::Frame> frames_;
  std::map<std::string, StringId> strings_;
  std::map<std::pair<uint32_t, uint64_t>, FrameId> innermost_;
};

// Leaves each text that is still in use, once.
void compact_strings(profile::Profile& profile) {
  profile::StringTable kept;
  std::vector<std::optional<StringId>> new_ids(profile.strings.size());
  for_each_id<StringId>(profile, [&](StringId& id) {
    std::optional<StringId>& new_id = new_ids[index(id)];
    if (!new_id) new_id = kept.intern(profile[id]);
    id = *new_id;
  });
  profile.strings = kept.all();
}

}  // namespace

void rename_frames(profile::Profile& profile, const std::map<uint32_t, ModuleNames>& names) {
  FrameRewriter(profile, names).rewrite();
  compact_strings(profile);
}

}  // namespace tracelens::symbolize
