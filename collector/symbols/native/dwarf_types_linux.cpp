#include "collector/symbols/native/dwarf_types.h"

#include <fmt/format.h>

#include <functional>

#include "collector/symbols/native/dwarf_entries.h"
#include "collector/symbols/native/type_names.h"

namespace tracelens::symbols {
namespace {

uint64_t bytes_of_type(Dwarf_Die type) {
  Dwarf_Word bytes = 0;
  return dwarf_aggregate_size(&type, &bytes) == 0 ? bytes : 0;
}

bool is_pointer_tag(int tag) {
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

// The members of a record, and those of each variant of a Rust enum.
void list_data_members(Dwarf_Die parent, std::vector<Dwarf_Die>& members, bool& overlap, int depth = 0) {
  for_each_child(parent, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < 2) {
      overlap = true;
      list_data_members(child, members, overlap, depth + 1);
    } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) && dwarf_hasattr(&child, DW_AT_declaration) == 0) {
      members.push_back(child);
    }
  });
}

// With -fdebug-types-section, a record and its declaration in a namespace are entries that refer to each other.
Dwarf_Die follow_link(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  return target_of(dwarf_attr(&entry, name, &attribute)).value_or(entry);
}

// None for a bit field, and for a virtual base, whose place depends on the object.
std::optional<uint64_t> offset_of_member(Dwarf_Die member) {
  if (dwarf_hasattr(&member, DW_AT_bit_size) != 0) return std::nullopt;
  if (dwarf_hasattr(&member, DW_AT_data_member_location) == 0) return 0;
  return number_of(member, DW_AT_data_member_location);
}

}  // namespace

struct DwarfTypes::Search {
  Member member;
  bool is_pointer = false;      // Or may be, in a union.
  bool is_in_sequence = false;  // In a standard container whose pointers lead to arrays.
  bool is_in_deque = false;     // Whose pointers lead to arrays of pointers to arrays.
  uint64_t room = 1;            // Up to the next member.
  int depth = 0;
};

class DwarfTypes::Type final : public DataType {
 public:
  Type(DwarfTypes& types, Dwarf_Die entry, bool is_chunk_pointer)
      : types_(types),
        entry_(entry),
        bytes_(bytes_of_type(entry)),
        is_standard_(is_standard_type(types.name_of(entry))),
        is_chunk_pointer_(is_chunk_pointer) {}

  const std::string& name() override { return types_.name_of(entry_); }
  uint64_t bytes() const override { return bytes_; }
  bool is_standard() const override { return is_standard_; }

  const Member* member_at(uint64_t offset) override {
    if (offset >= bytes_) return nullptr;
    // A large array would otherwise have an entry for each of its elements.
    if (dwarf_tag(&entry_) == DW_TAG_array_type) {
      DataType* element = types_.intern(type_of(entry_));
      const bool is_smaller = element != nullptr && element->bytes() != 0 && element->bytes() < bytes_;
      if (is_smaller) return element->member_at(offset % element->bytes());
    }
    const auto [known, is_new] = members_.try_emplace(offset);
    Search search{.member = {.leads_to_own_part = is_chunk_pointer_}, .is_in_sequence = is_chunk_pointer_};
    if (is_new && types_.info_.dwarf() != nullptr && types_.find_member(entry_, offset, search)) {
      const auto key = std::tuple(search.member.path, search.member.pointee, search.member.is_weak);
      known->second = &distinct_.try_emplace(key, std::move(search.member)).first->second;
    }
    return known->second;
  }

 private:
  DwarfTypes& types_;
  Dwarf_Die entry_;
  uint64_t bytes_;
  bool is_standard_;
  bool is_chunk_pointer_;  // An entry of a std::deque's table.
  std::unordered_map<uint64_t, const Member*> members_;
  std::map<std::tuple<std::string, DataType*, bool>, Member> distinct_;
};

DwarfTypes::DwarfTypes(DebugInfo& info) : info_(info) {
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr; dwarf_get_units(info.dwarf(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;)
    index(info.unit_with_functions(unit), "", 0);
}

void DwarfTypes::index(Dwarf_Die parent, const std::string& scope, int depth) {
  if (depth == kLongestChain) return;
  for_each_child(parent, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_variable) return index_variable(child);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
      // Its types cannot be named from outside, so their scope is one that no name has.
      if (dwarf_hasattr(&child, DW_AT_declaration) == 0) index(child, "()::", depth + 1);
      return;
    }
    if (tag != DW_TAG_namespace && (!is_record_tag(tag) || dwarf_hasattr(&child, DW_AT_declaration) != 0)) return;
    const std::string_view own = text_of(child, DW_AT_name);
    const std::string name = dwarf_hasattr(&child, DW_AT_specification) != 0
                                 ? name_of(child)
                                 : scope + std::string(own.empty() ? "(anonymous namespace)" : own);
    // The standard library's own records are defined wherever they are used.
    if (is_record_tag(tag) && is_standard_type(name)) return;
    if (is_record_tag(tag) && !own.empty()) {
      std::optional<Dwarf_Die>& known = records_.try_emplace(plain_type_name(name), child).first->second;
      const auto differs = [&](unsigned what) { return number_of(*known, what) != number_of(child, what); };
      if (known && (differs(DW_AT_byte_size) || differs(DW_AT_decl_line))) known.reset();
    }
    index(child, name + "::", depth + 1);
  });
}

void DwarfTypes::index_variable(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr) return;
  if (dwarf_getlocation(&location, &steps, &count) != 0 || count == 0 || count > 2) return;
  const uint8_t last = steps[count - 1].atom;
  const bool is_thread_local = last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
  const bool is_indexed = steps[0].atom == DW_OP_addrx || steps[0].atom == DW_OP_GNU_addr_index;
  if (count == 2 ? !is_thread_local : !is_indexed && last != DW_OP_addr) return;
  Dwarf_Addr address = steps[0].number;
  Dwarf_Attribute indexed;
  if (is_indexed &&
      (dwarf_getlocation_attr(&location, steps, &indexed) != 0 || dwarf_formaddr(&indexed, &address) != 0))
    return;
  variables_.try_emplace({address, is_thread_local}, variable);
}

DataType* DwarfTypes::of_entry(Dwarf_Die variable) { return intern(type_of(variable)); }

DataType* DwarfTypes::of_variable(uint64_t address, bool is_thread_local) {
  const auto variable = variables_.find({address, is_thread_local});
  return variable != variables_.end() ? of_entry(variable->second) : nullptr;
}

DataType* DwarfTypes::named(const std::string& name) {
  const auto record = records_.find(name);
  return record != records_.end() ? intern(record->second) : nullptr;
}

// Past typedefs and qualifiers, and from a declaration to the unit that has the members.
std::optional<Dwarf_Die> DwarfTypes::definition_of(std::optional<Dwarf_Die> type) {
  Dwarf_Die bare;
  if (!type || info_.dwarf() == nullptr || dwarf_peel_type(&*type, &bare) != 0) return std::nullopt;
  bare = follow_link(bare, DW_AT_signature);
  if (dwarf_hasattr(&bare, DW_AT_declaration) == 0) return bare;
  const auto record = records_.find(name_of(bare));
  return record != records_.end() ? record->second : bare;
}

DataType* DwarfTypes::intern(std::optional<Dwarf_Die> type, bool is_chunk_pointer) {
  type = definition_of(type);
  if (!type) return nullptr;
  std::unique_ptr<DataType>& known = (is_chunk_pointer ? chunk_pointers_ : types_)[type->addr];
  if (!known) known = std::make_unique<Type>(*this, *type, is_chunk_pointer);
  return known.get();
}

const std::string& DwarfTypes::name_of(std::optional<Dwarf_Die> type, int depth) {
  static const std::string kVoid = "void";
  if (!type || depth == kLongestChain) return kVoid;
  if (const auto known = names_.find(type->addr); known != names_.end()) return known->second;
  const int tag = dwarf_tag(&*type);
  std::string name;
  if (dwarf_hasattr(&*type, DW_AT_name) != 0 || is_record_tag(tag)) {
    name = plain_type_name(info_.qualified_name(follow_link(follow_link(*type, DW_AT_signature), DW_AT_specification)));
  } else if (tag == DW_TAG_subroutine_type) {
    name = "function";
  } else {
    name = name_of(type_of(*type), depth + 1);
    if (is_pointer_tag(tag)) name += tag == DW_TAG_pointer_type ? "*" : "&";
    if (tag == DW_TAG_array_type) name += "[]";
  }
  return names_[type->addr] = std::move(name);
}

bool DwarfTypes::find_member(std::optional<Dwarf_Die> type, uint64_t offset, Search& search) {
  type = definition_of(type);
  if (!type || ++search.depth == kLongestChain) return false;
  const int tag = dwarf_tag(&*type);
  if (tag == DW_TAG_array_type) {
    const std::optional<Dwarf_Die> element = definition_of(type_of(*type));
    const uint64_t bytes = element ? bytes_of_type(*element) : 0;
    return bytes != 0 && offset < bytes_of_type(*type) && find_member(element, offset % bytes, search);
  }
  if (dwarf_hasattr(&*type, DW_AT_declaration) != 0) {
    // Compilers leave out the members of what the standard library has compiled, such as strings and streams.
    return offset < search.room && is_standard_type(name_of(type));
  }
  if (offset >= bytes_of_type(*type)) return false;
  if (is_record_tag(tag)) return find_in_record(*type, offset, search);
  if (!is_pointer_tag(tag)) return true;
  std::optional<Dwarf_Die> pointee = definition_of(type_of(*type));
  const bool is_to_pointers = pointee && is_pointer_tag(dwarf_tag(&*pointee));
  // A pointer to bytes says nothing of what lies there.
  if (pointee && (is_to_pointers || is_record_tag(dwarf_tag(&*pointee))))
    search.member.pointee = intern(pointee, search.is_in_deque && is_to_pointers);
  search.member.points_to_array = search.is_in_sequence || is_to_pointers;
  search.is_pointer = true;
  return true;
}

// Both links of a list's head reach every node, and would be said to share them.
bool DwarfTypes::is_link_of_list(Dwarf_Die record, Dwarf_Die member) {
  const std::string_view name = text_of(member, DW_AT_name);
  if (name.find("next") == std::string_view::npos && name.find("prev") == std::string_view::npos) return false;
  std::optional<Dwarf_Die> type = definition_of(type_of(member));
  return type && is_pointer_tag(dwarf_tag(&*type)) && name_of(definition_of(type_of(*type))) == name_of(record);
}

bool DwarfTypes::find_in_record(Dwarf_Die record, uint64_t offset, Search& search) {
  const std::string& name = name_of(record);
  const bool is_standard = is_standard_type(name);
  search.member.is_weak |= is_borrowing_type(name);
  search.is_in_sequence = is_standard && (search.is_in_sequence || name.starts_with("std::vector<"));
  search.is_in_deque = is_standard && (search.is_in_deque || name.starts_with("std::deque<"));
  std::vector<Dwarf_Die> members;
  bool overlap = dwarf_tag(&record) == DW_TAG_union_type;
  list_data_members(record, members, overlap);

  // Empty bases share their offset with a member, as do the alternatives of a union.
  std::vector<Search> found;
  for (Dwarf_Die member : members) {
    const std::optional<uint64_t> start = offset_of_member(member);
    if (!start || *start > offset) continue;
    Search inner = search;
    inner.room = bytes_of_type(record) - *start;
    for (Dwarf_Die other : members) {
      if (const uint64_t next = offset_of_member(other).value_or(0); next > *start)
        inner.room = std::min(inner.room, next - *start);
    }
    const std::string_view own = text_of(member, DW_AT_name);
    if (!is_standard && !own.empty() && !is_link_of_list(record, member)) {
      inner.member.path += fmt::format("{}{}", inner.member.path.empty() ? "" : ".", own);
      inner.member.type = name_of(type_of(member));
    }
    if (find_member(type_of(member), offset - *start, inner)) found.push_back(std::move(inner));
  }
  const auto is_pointer = [](const Search& each) { return each.is_pointer; };
  if (std::ranges::any_of(found, is_pointer)) std::erase_if(found, std::not_fn(is_pointer));
  // Which alternative is in use cannot be known, so the path ends at the union.
  if (found.size() == 1 || (!found.empty() && !overlap)) {
    search = std::move(found.back());
  } else {
    search.is_pointer = std::ranges::any_of(found, is_pointer);
  }
  return !found.empty();
}

}  // namespace tracelens::symbols
