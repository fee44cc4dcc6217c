#include "collector/symbols/dotnet/type_names.h"

namespace tracelens::jit::dotnet {
namespace {

// In a MethodTable.
constexpr uint64_t kRowInType = 8;
constexpr uint64_t kModuleInType = 24;
constexpr uint64_t kElementInArrayType = 48;

constexpr size_t kMostTypesKept = 100'000;

}  // namespace

// Where a Module has its name differs between versions, but no field before that points to an assembly's name.
std::string find_text_in_module(const ProcessInfo& process, uint64_t module,
                                const std::function<bool(const std::string&)>& is_wanted) {
  constexpr size_t kFieldBytes = 512;
  constexpr size_t kLongestName = 256;
  const std::string start = process.read(module, kFieldBytes);
  for (ByteReader fields(start); fields.remaining() > 0;) {
    const uint64_t field = fields.u64();
    if (!may_be_pointer(field)) continue;
    std::string text = process.read(field, kLongestName);
    if (text.empty()) text = process.read(field, kSmallestPage - field % kSmallestPage);
    std::string name(ByteReader(text).c_string());
    if (!name.empty() && is_wanted(name)) return name;
  }
  return {};
}

std::string assembly_of_type(const ProcessInfo& process, const LoadedFiles& files, uint64_t type) {
  return find_text_in_module(process, process.word_at(type + kModuleInType),
                             [&](const std::string& text) { return files.find_assembly(text).has_value(); });
}

std::string TypeNames::qualify(uint64_t type, const std::string& name) {
  const size_t mark = name.find_first_of(".[");
  if (mark != std::string::npos && name[mark] == '.') return name;  // A nested type has no namespace.
  if (known_.size() >= kMostTypesKept) known_.clear();
  const auto [entry, is_new] = known_.try_emplace({type, name});
  if (is_new) entry->second = work_out(type, name);
  return entry->second;
}

std::string TypeNames::work_out(uint64_t type, const std::string& name) {
  for (std::string_view rest = name; rest.ends_with("[]"); rest.remove_suffix(2)) {
    type = process_.word_at(type + kElementInArrayType);
  }
  const std::string own_name = name.substr(0, name.find('['));
  const auto bits = static_cast<uint32_t>(process_.word_at(type + kRowInType));
  // In .NET 8 a generic type points to the module of one of its arguments, and has its row a byte further on.
  for (const std::string& assembly : {assembly_of_type(process_, files_, type), std::string(kCoreLibrary)}) {
    const MetadataTables* tables = metadata_of(assembly);
    for (const uint32_t row : {bits >> 8, bits >> 16}) {
      const std::string full_name = tables != nullptr ? type_name(*tables, row) : "";
      if (full_name == own_name || full_name.ends_with('+' + own_name)) return full_name + name.substr(own_name.size());
    }
  }
  return name;
}

const MetadataTables* TypeNames::metadata_of(const std::string& assembly) {
  if (!files_.find_assembly(assembly) || files_.has_namesakes(assembly)) return nullptr;
  const auto [entry, is_new] = metadata_.try_emplace(assembly);
  const std::optional<PeImage> image = is_new ? files_.image(assembly) : std::nullopt;
  if (image) entry->second = MetadataTables::parse(image->read(image->metadata()));
  std::optional<MetadataTables>& tables = entry->second;
  return tables ? &*tables : nullptr;
}

}  // namespace tracelens::jit::dotnet
