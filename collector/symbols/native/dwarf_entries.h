// Reading one DWARF entry.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <optional>
#include <string_view>

namespace tracelens::symbols {

inline constexpr int kLongestChain = 64;  // A damaged file can refer in circles.

struct UnitHeader {
  Dwarf_Half version = 0;
  uint8_t type = 0;
  uint64_t id = 0;  // A skeleton and its split unit have the same.
  uint8_t offset_bytes = 4;
};

inline UnitHeader header_of(Dwarf_CU* unit) {
  UnitHeader header;
  dwarf_cu_info(unit, &header.version, &header.type, nullptr, nullptr, &header.id, nullptr, &header.offset_bytes);
  return header;
}

// An offset into another section, as it is stored. libdw gives it only if it has that section.
inline uint64_t offset_in(const Dwarf_Attribute& attribute) {
  const bool is_long = attribute.form == DW_FORM_ref_sup8 ||
                       (attribute.form == DW_FORM_sec_offset && header_of(attribute.cu).offset_bytes == 8);
  uint64_t offset = 0;
  std::memcpy(&offset, attribute.valp, is_long ? 8 : 4);
  return offset;
}

// The entry that an attribute refers to.
inline std::optional<Dwarf_Die> target_of(Dwarf_Attribute* link) {
  Dwarf_Die target;
  // libdw would look for these in the file that they are in, and not in the one that it shares with others.
  if (link != nullptr && (link->form == DW_FORM_ref_sup4 || link->form == DW_FORM_ref_sup8)) {
    Dwarf* shared = dwarf_getalt(dwarf_cu_getdwarf(link->cu));
    return dwarf_offdie(shared, offset_in(*link), &target) != nullptr ? std::optional(target) : std::nullopt;
  }
  return dwarf_formref_die(link, &target) != nullptr ? std::optional(target) : std::nullopt;
}

// The entry that this one is an instance or the definition of.
inline std::optional<Dwarf_Die> origin_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Attribute* link = dwarf_attr(&die, DW_AT_abstract_origin, &attribute);
  return target_of(link != nullptr ? link : dwarf_attr(&die, DW_AT_specification, &attribute));
}

// The entry's own, or else that of its origin. Null if neither has it.
inline Dwarf_Attribute* inherited_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute& room) {
  std::optional<Dwarf_Die> entry = die;
  for (int step = 0; entry && step < kLongestChain; ++step) {
    if (dwarf_attr(&*entry, name, &room) != nullptr) return &room;
    entry = origin_of(*entry);
  }
  return nullptr;
}

inline std::string_view text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(inherited_attribute(die, name, attribute));
  return text != nullptr ? text : "";
}

inline std::optional<Dwarf_Word> number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

inline std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  return target_of(inherited_attribute(die, DW_AT_type, attribute));
}

inline bool is_record_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (bool more = dwarf_child(&parent, &child) == 0; more; more = dwarf_siblingof(&child, &child) == 0) visit(child);
}

}  // namespace tracelens::symbols
