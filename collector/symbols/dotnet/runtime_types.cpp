#include "collector/symbols/dotnet/runtime_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "collector/symbols/dotnet/type_names.h"

namespace tracelens::jit::dotnet {
namespace {

// In a MethodTable, with some of the flags in its first word.
namespace method_table {
constexpr uint64_t kMoreFlags = 8;
constexpr uint64_t kParent = 16;
constexpr uint64_t kModule = 24;  // In .NET 8, the module that loaded it.
constexpr uint64_t kAuxiliary = 32;
constexpr uint64_t kClass = 40;      // Or, with a low bit set, the instance of a generic type that has the class.
constexpr uint64_t kArguments = 48;  // In an array, the type of its elements.
constexpr uint64_t kSize = 64;

constexpr uint32_t kHasElements = 0x8000'0000;
constexpr uint32_t kGenericMask = 0x30;
constexpr uint32_t kCategoryMask = 0xC'0000;
constexpr uint32_t kArrayCategory = 0x8'0000;
constexpr uint32_t kVector = 0x2'0000;

bool is_generic(uint64_t flags) { return (flags & kHasElements) == 0 && (flags & kGenericMask) != 0; }
}  // namespace method_table

constexpr uint64_t kTypeInClass = 16;
constexpr uint64_t kFieldsInClass = 24;

// A FieldDesc is its type's address, and these bits.
namespace field_bits {
constexpr uint64_t kSize = 16;
constexpr uint64_t kStatic = 1 << 24;
constexpr uint64_t kThreadStatic = 1 << 25;
constexpr uint64_t kInImage = 1 << 26;

uint32_t offset(uint64_t bits) { return bits >> 32 & 0x7FF'FFFF; }
// By ECMA-335's element types.
bool is_reference(uint64_t bits) { return bits >> 59 == 0x11 || bits >> 59 == 0x12; }
bool is_pointer(uint64_t bits) { return bits >> 59 == 0x0F || bits >> 59 == 0x18 || bits >> 59 == 0x19; }
}  // namespace field_bits

std::vector<uint64_t> read_words(const ProcessInfo& process, uint64_t address, size_t count) {
  std::string bytes = process.read(address, count * sizeof address);
  if (bytes.empty()) bytes = process.read(address, kSmallestPage - address % kSmallestPage);
  std::vector<uint64_t> words(count);
  ByteReader reader(bytes);
  for (uint64_t& word : words) word = reader.u64();
  return words;
}

std::shared_ptr<const MetadataTables> tables_in(const std::optional<PeImage>& image) {
  std::optional<MetadataTables> tables = image ? MetadataTables::parse(image->read(image->metadata())) : std::nullopt;
  return tables ? std::make_shared<MetadataTables>(std::move(*tables)) : nullptr;
}

// Puts the arguments where the metadata has only their number: Dictionary`2+Entry is Dictionary<K, V>+Entry.
std::string with_arguments(std::string_view name, std::span<const std::string> arguments) {
  std::string text;
  for (size_t mark = name.find('`'); mark != std::string_view::npos; mark = name.find('`')) {
    const size_t end = std::min(name.find_first_not_of("0123456789", mark + 1), name.size());
    const size_t count = std::min<size_t>(std::strtoul(name.data() + mark + 1, nullptr, 10), arguments.size());
    text += fmt::format("{}<{}>", name.substr(0, mark), fmt::join(arguments.first(count), ", "));
    arguments = arguments.subspan(count);
    name.remove_prefix(end);
  }
  return text.append(name);
}

}  // namespace

uint64_t RuntimeTypes::canonical(uint64_t type) const {
  const uint64_t link = word(type + method_table::kClass);
  return link % 4 != 0 ? link / 4 * 4 : type;
}

bool RuntimeTypes::is_type(uint64_t address) const {
  if (!may_be_pointer(address) || address % sizeof address != 0) return false;
  const uint64_t owner = canonical(address);
  const uint64_t type_class = word(owner + method_table::kClass);
  return may_be_pointer(type_class) && word(type_class + kTypeInClass) == owner;
}

uint32_t RuntimeTypes::row(uint64_t type) const {
  return static_cast<uint32_t>(word(type + method_table::kMoreFlags)) >> (is_dotnet8_ ? 16 : 8);
}

// In .NET 8 a generic type that another module has loaded keeps its own in the last of up to five optional words.
// Two of those lie in the MethodTable, and the rest after its table of virtual methods.
uint64_t RuntimeTypes::defining_module(uint64_t type) const {
  using namespace method_table;
  constexpr uint32_t kHasOwnModule = 0x10;
  constexpr uint64_t kMethodsInChunk = 8;
  if (!is_dotnet8_ || !is_generic(word(type))) return word(type + kModule);
  type = canonical(type);
  const uint64_t bits = word(type + kMoreFlags);
  if ((bits & kHasOwnModule) == 0) return word(type + kModule);
  const uint64_t place = std::popcount(bits % kHasOwnModule);
  const uint64_t chunks = ((bits >> 32 & UINT16_MAX) + kMethodsInChunk - 1) / kMethodsInChunk;
  return word(place < 2 ? type + kArguments + 8 * place : type + kSize + 8 * (chunks + place - 2));
}

RuntimeTypes::Module& RuntimeTypes::module_at(uint64_t address) {
  constexpr size_t kModuleWords = 48;
  const auto [entry, is_new] = modules_.try_emplace(address);
  if (is_new) entry->second.words = read_words(*process_, address, kModuleWords);
  return entry->second;
}

const RuntimeTypes::Module& RuntimeTypes::named_module(uint64_t type) {
  const uint64_t address = defining_module(type);
  Module& module = module_at(address);
  if (std::exchange(module.has_looked_for_tables, true)) return module;
  // Reading a file is better than reading its mapping, whose pages would become resident in the process.
  module.assembly = find_text_in_module(
      *process_, address, [&](const std::string& text) { return files_->find_assembly(text).has_value(); });
  const auto [file, is_new] = tables_of_files_.try_emplace(module.assembly);
  if (is_new) file->second = tables_in(files_->image(module.assembly));
  module.tables = file->second;
  if (!module.tables) find_tables_in_memory(address, module);
  return module;
}

// For an assembly that was loaded from bytes. The way leads through a PEAssembly, a PEImage and a PEImageLayout, whose
// places differ between versions. So each is tried, and the result must have a name that the module has too.
void RuntimeTypes::find_tables_in_memory(uint64_t address, Module& module) const {
  constexpr size_t kImageWords = 24;
  for (const uint64_t assembly : module.words) {
    const uint64_t image = may_be_pointer(assembly) ? word(assembly + 8) : 0;
    if (!may_be_pointer(image)) continue;
    for (const uint64_t layout : read_words(*process_, image, kImageWords)) {
      const uint64_t start = may_be_pointer(layout) ? word(layout + 8) : 0;
      if (!may_be_pointer(start) || process_->read(start, 2) != "MZ") continue;
      const std::shared_ptr<const MetadataTables> tables = tables_in(image_in_memory(*process_, start));
      if (!tables) continue;
      const std::string name = assembly_name(*tables);
      if (find_text_in_module(*process_, address, [&](const std::string& text) { return text == name; }).empty())
        continue;
      module.assembly = name;
      module.tables = tables;
      return;
    }
  }
}

// Each generic class among its ancestors has a dictionary, which starts with its arguments. Its own is the last.
std::vector<uint64_t> RuntimeTypes::arguments(uint64_t type) const {
  constexpr size_t kMostArguments = 64;
  if (!method_table::is_generic(word(type))) return {};
  const uint64_t dictionaries = word(type + method_table::kArguments);
  const uint64_t counts = word(dictionaries - 8) >> 32;
  const uint64_t own = word(dictionaries + 8 * ((counts & UINT16_MAX) - 1));
  return read_words(*process_, own, std::min<size_t>(counts >> 16, kMostArguments));
}

std::string RuntimeTypes::name(uint64_t type, int depth) {
  using namespace method_table;
  constexpr int kDeepestName = 6;
  constexpr uint64_t kVectorBytes = 24;  // An array that is no vector adds two bounds of 4 bytes for each dimension.
  if (depth == kDeepestName) return "…";
  if (!is_type(type)) return "[pointer]";
  const uint64_t flags = word(type);
  if ((flags & kCategoryMask) == kArrayCategory) {
    const uint64_t commas = (flags & kVector) != 0 ? 0 : ((flags >> 32) - kVectorBytes) / 8 - 1;
    return fmt::format("{}[{}]", name(word(type + kArguments), depth + 1), std::string(commas % 32, ','));
  }
  const Module& module = named_module(type);
  const std::string own = module.tables ? type_name(*module.tables, row(type)) : "";
  if (own.empty()) return fmt::format("[generated subclass of {}]", name(word(type + kParent), depth + 1));
  std::vector<std::string> names;
  for (const uint64_t argument : arguments(type)) names.push_back(name(argument, depth + 1));
  return with_arguments(own, names);
}

std::string RuntimeTypes::field_name(uint64_t type, uint64_t bits) {
  const MetadataTables* tables = named_module(type).tables.get();
  if (tables == nullptr) return {};
  std::string name = dotnet::field_name(*tables, row(type), bits & 0xFF'FFFF);
  // .NET 8 keeps a hash of the name above a row that leaves room for it.
  return name.empty() && is_dotnet8_ ? dotnet::field_name(*tables, row(type), bits & 0x1'FFFF) : name;
}

// A class lists its own instance fields, and then its static ones.
std::vector<RuntimeTypes::Field> RuntimeTypes::instance_fields(uint64_t type) {
  constexpr int kMostAncestors = 64;
  std::vector<Field> fields;
  for (int depth = 0; depth < kMostAncestors && is_type(type); ++depth) {
    const uint64_t owner = canonical(type);
    uint64_t field = word(word(owner + method_table::kClass) + kFieldsInClass);
    for (; field != 0 && word(field) == owner; field += field_bits::kSize) {
      const uint64_t bits = word(field + 8);
      std::string name = (bits & field_bits::kStatic) == 0 ? field_name(owner, bits) : "";
      if (name.empty()) break;
      fields.push_back({field_bits::offset(bits) + uint32_t{sizeof type}, std::move(name)});
    }
    type = word(type + method_table::kParent);
  }
  std::ranges::stable_sort(fields, {}, &Field::offset);
  return fields;
}

uint64_t RuntimeTypes::context_of(uint64_t type, const std::unordered_map<uint64_t, uint64_t>& by_allocator) {
  constexpr uint64_t kModuleInAuxiliary = 8;
  const uint64_t module =
      word(is_dotnet8_ ? type + method_table::kModule : word(type + method_table::kAuxiliary) + kModuleInAuxiliary);
  for (const uint64_t field : module_at(module).words) {
    if (const auto found = by_allocator.find(field); found != by_allocator.end()) return found->second;
  }
  return 0;
}

bool RuntimeTypes::may_be_static_field(uint64_t bits) {
  using namespace field_bits;
  return (bits & (kStatic | kInImage)) == kStatic && (is_reference(bits) || is_pointer(bits));
}

// From .NET 9, three words come before a type's auxiliary data: where its references are, where its other static
// fields are, and the type again. A low bit says that the class has not been initialised.
uint64_t RuntimeTypes::static_base(uint64_t type, uint64_t field, bool is_reference) {
  if (is_dotnet8_) return static_base_in_dotnet8(type, field, is_reference);
  const uint64_t auxiliary = word(type + method_table::kAuxiliary);
  return word(auxiliary - 8) == type ? word(auxiliary - (is_reference ? 24 : 16)) / 2 * 2 : 0;
}

// A DomainLocalModule has the static fields of all of a module's plain types, and a table for the generic ones. The
// module's number follows the pointer to it in the module, and also its own pointer to the references.
uint64_t RuntimeTypes::static_base_in_dotnet8(uint64_t type, uint64_t field, bool is_reference) {
  constexpr uint64_t kLocalInModule = 1224;
  constexpr uint64_t kTable = 8;
  constexpr uint64_t kReferences = 32;
  constexpr uint64_t kStaticsMask = 6;
  constexpr uint64_t kGenericStatics = 4;
  constexpr size_t kWordsOfType = 64;
  const uint64_t link = word(type + method_table::kModule) + kLocalInModule;
  const uint64_t local = word(link);
  if (!may_be_pointer(local) || word(local + kReferences + 8) != word(link + 8)) return 0;
  const uint64_t flags = word(type);
  if ((flags & method_table::kHasElements) != 0 || (flags & kStaticsMask) == 0)
    return is_reference ? word(local + kReferences) : local;
  if ((flags & kGenericStatics) == 0) return 0;
  // A generic type points to its static fields, and has its place in the table next.
  const std::vector<uint64_t> words = read_words(*process_, type + method_table::kSize, kWordsOfType);
  const auto fields = std::ranges::adjacent_find(words, [&](uint64_t first, uint64_t place) {
    return first <= field && field - first < kSmallestPage && word(first) == type && place < word(local + kTable + 8);
  });
  if (fields == words.end()) return 0;
  const uint64_t entry = word(word(local + kTable) + 16 * fields[1]);
  return is_reference && entry != 0 ? word(entry) : entry;
}

std::optional<RuntimeTypes::StaticField> RuntimeTypes::static_field(uint64_t address) {
  constexpr uint64_t kThreadSlotBeforeAuxiliary = 36;
  constexpr uint32_t kSlotsOutsideArray = 2;
  const uint64_t type = word(address);
  const uint64_t bits = word(address + 8);
  if (!may_be_static_field(bits) || !is_type(type)) return std::nullopt;
  const std::string own_name = field_name(type, bits);
  if (own_name.empty()) return std::nullopt;
  StaticField field{
      .assembly = named_module(type).assembly, .type = type, .is_reference = field_bits::is_reference(bits)};
  if ((bits & field_bits::kThreadStatic) == 0) {
    const uint64_t base = static_base(type, address, field.is_reference);
    if (base == 0) return std::nullopt;
    field.address = base + field_bits::offset(bits);
  } else {
    // Its top byte is 0 unless the type is collectible, or has no slot yet.
    const auto slot = static_cast<uint32_t>(word(word(type + method_table::kAuxiliary) - kThreadSlotBeforeAuxiliary));
    if (is_dotnet8_ || !field.is_reference || slot >> 24 != 0 || slot < kSlotsOutsideArray) return std::nullopt;
    field.thread_slot = slot - kSlotsOutsideArray;
    field.thread_offset = field_bits::offset(bits);
  }
  field.name = name(type) + '.' + own_name;
  std::ranges::replace(field.name, '+', '.');
  return field;
}

}  // namespace tracelens::jit::dotnet
