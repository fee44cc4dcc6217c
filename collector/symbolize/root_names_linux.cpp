#include "collector/symbolize/root_names.h"

#include "collector/profile/function_names.h"
#include "collector/profile/holder_kinds.h"
#include "collector/symbols/native/module_data.h"

namespace tracelens::symbolize {
namespace {

std::optional<RootName> name_root(symbols::ModuleData& data, const std::string& kind, uint64_t offset) {
  if (kind == profile::holder_kind::kStack) {
    const std::string function = data.function_at(offset);
    return function.empty() ? std::nullopt : std::optional(RootName{profile::short_name(function)});
  }
  const std::optional<symbols::Variable> variable =
      kind == profile::holder_kind::kThreadLocal ? data.thread_local_at(offset) : data.global_at(offset);
  if (!variable) return std::nullopt;
  if (variable->type == nullptr) return RootName{variable->name};
  RootName root{variable->name, variable->type->name()};
  if (const symbols::Member* member = variable->type->member_at(offset - variable->start)) {
    root.member = member->path;
    root.member_type = member->type;
  }
  return root;
}

}  // namespace

RootNamer root_namer(const profile::Module& module, const std::string& path, symbols::DebugSearch search) {
  std::shared_ptr<symbols::ModuleData> data;
  if (std::optional<symbols::ElfFile> elf = symbols::ElfFile::open(symbols::InputFile::open(path))) {
    data = std::make_shared<symbols::ModuleData>(std::move(*elf), path, module.origin == profile::Origin::application,
                                                 std::move(search));
  }
  return
      [data](const std::string& kind, uint64_t offset) { return data ? name_root(*data, kind, offset) : std::nullopt; };
}

}  // namespace tracelens::symbolize
