// Puts the values of a JSON stream in their places in a Profile, as schema.h lays them out.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "collector/profile/schema.h"

namespace tracelens::profile {

class Decoder;

// Where the next value goes. With no decoder, the value is skipped.
struct Slot {
  const Decoder* decoder = nullptr;
  void* target = nullptr;
  size_t count = 0;   // Of the elements so far.
  uint64_t seen = 0;  // One bit for each field so far.
};

// Reads one type. What a decoder does not override is a value of the wrong kind.
class Decoder {
 public:
  virtual bool whole(void* /*target*/, uint64_t /*number*/) const { return false; }
  virtual bool negative(void* /*target*/, int64_t /*number*/) const { return false; }
  virtual bool text(void* /*target*/, std::string& /*text*/) const { return false; }
  virtual bool null(void* /*target*/) const { return false; }
  virtual bool open_object(Slot& /*slot*/) const { return false; }
  virtual bool open_array(Slot& /*slot*/) const { return false; }
  virtual Slot member(Slot& /*object*/, const std::string& /*key*/) const { return {}; }
  virtual Slot element(Slot& /*array*/) const { return {}; }
  // What is wrong with an object or an array that has just ended, if anything.
  virtual std::string fault(const Slot& /*slot*/) const { return {}; }

 protected:
  ~Decoder() = default;
};

template <class T>
class DecoderOf;

template <class T>
Slot slot_for(T& target) {
  static constexpr DecoderOf<T> kDecoder{};
  return {&kDecoder, &target};
}

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <Number T>
class DecoderOf<T> final : public Decoder {
  bool whole(void* target, uint64_t number) const override {
    const T value = static_cast<T>(number);
    *static_cast<T*>(target) = value;
    if constexpr (std::is_same_v<T, Origin>) return number <= index(Origin::runtime);
    if constexpr (std::is_signed_v<T>) return std::in_range<T>(number);
    return static_cast<uint64_t>(value) == number;
  }
  bool negative(void* target, int64_t number) const override {
    *static_cast<T*>(target) = static_cast<T>(number);
    if constexpr (std::is_signed_v<T>) return std::in_range<T>(number);
    return false;
  }
};

template <>
class DecoderOf<Ending> final : public Decoder {
  bool text(void* target, std::string& text) const override {
    const auto* found = std::find(kEndingNames.begin(), kEndingNames.end(), text);
    *static_cast<Ending*>(target) = static_cast<Ending>(found - kEndingNames.begin());
    return found != kEndingNames.end();
  }
};

template <>
class DecoderOf<std::string> final : public Decoder {
  bool text(void* target, std::string& text) const override {
    *static_cast<std::string*>(target) = text;
    return true;
  }
};

template <>
class DecoderOf<std::map<std::string, uint64_t>> final : public Decoder {
  bool open_object(Slot& /*slot*/) const override { return true; }
  Slot member(Slot& object, const std::string& key) const override {
    return slot_for((*static_cast<std::map<std::string, uint64_t>*>(object.target))[key]);
  }
};

template <class T>
class DecoderOf<std::optional<T>> final : public Decoder {
  static Slot present(void* target) { return slot_for(static_cast<std::optional<T>*>(target)->emplace()); }
  bool null(void* target) const override {
    static_cast<std::optional<T>*>(target)->reset();
    return true;
  }
  bool whole(void* target, uint64_t number) const override {
    const Slot slot = present(target);
    return slot.decoder->whole(slot.target, number);
  }
  bool text(void* target, std::string& text) const override {
    const Slot slot = present(target);
    return slot.decoder->text(slot.target, text);
  }
  bool open_object(Slot& slot) const override {
    slot = present(slot.target);
    return slot.decoder->open_object(slot);
  }
};

template <class T>
class DecoderOf<std::vector<T>> final : public Decoder {
  bool open_array(Slot& slot) const override {
    static_cast<std::vector<T>*>(slot.target)->clear();
    return true;
  }
  Slot element(Slot& array) const override {
    return slot_for(static_cast<std::vector<T>*>(array.target)->emplace_back());
  }
};

template <>
class DecoderOf<Figures> final : public Decoder {
  class Appender final : public Decoder {
    bool whole(void* target, uint64_t number) const override {
      static_cast<Figures*>(target)->push_back(number);
      return true;
    }
  };

  bool open_array(Slot& slot) const override {
    *static_cast<Figures*>(slot.target) = {};
    return true;
  }
  Slot element(Slot& array) const override {
    static constexpr Appender kAppender{};
    return {&kAppender, array.target};
  }
};

// Finds the field of a given name, and marks it as seen.
template <class Fields, class MakeSlot>
Slot find_field(const Fields& fields, Slot& object, const std::string& key, MakeSlot make_slot) {
  Slot found;
  unsigned position = 0;
  for_each_field(fields, [&](const auto& field) {
    if (field.name == key) {
      found = make_slot(field);
      object.seen |= uint64_t{1} << position;
    }
    ++position;
  });
  return found;
}

template <class Fields, class IsNeeded>
std::string missing_field(const Fields& fields, const Slot& object, IsNeeded is_needed) {
  std::string_view missing;
  unsigned position = 0;
  for_each_field(fields, [&](const auto& field) {
    if ((object.seen >> position++ & 1U) == 0 && !field.added_later && is_needed(field)) missing = field.name;
  });
  return missing.empty() ? "" : "lacks \"" + std::string(missing) + '"';
}

template <Record T>
class DecoderOf<T> final : public Decoder {
  bool open_object(Slot& /*slot*/) const override { return true; }
  Slot member(Slot& object, const std::string& key) const override {
    T& record = *static_cast<T*>(object.target);
    return find_field(kFields<T>, object, key, [&](const auto& field) { return slot_for(field.of(record)); });
  }
  // Text, lists and tables that are left out are empty. A figure that is left out is not zero.
  std::string fault(const Slot& object) const override {
    return missing_field(kFields<T>, object, [](const auto& field) {
      using Value = std::remove_cvref_t<decltype(field.of(std::declval<T&>()))>;
      return Number<Value> || (Record<Value> && !std::is_same_v<Value, HeapSites>);
    });
  }
};

template <class Row, class Column>
class ColumnDecoder final : public Decoder {
  static std::vector<Row>& rows(const Slot& slot) { return *static_cast<std::vector<Row>*>(slot.target); }
  // A column's `seen` is nonzero if an earlier column has set the number of rows.
  bool open_array(Slot& /*slot*/) const override { return true; }
  Slot element(Slot& array) const override {
    if (array.count < rows(array).size()) return slot_for(Column::of(rows(array)[array.count]));
    return array.seen == 0 ? slot_for(Column::of(rows(array).emplace_back())) : Slot{};
  }
  std::string fault(const Slot& array) const override {
    return array.count == rows(array).size() ? "" : "is not as long as the other columns";
  }
};

template <TableRow Row>
class DecoderOf<std::vector<Row>> final : public Decoder {
  bool open_object(Slot& slot) const override {
    static_cast<std::vector<Row>*>(slot.target)->clear();
    return true;
  }
  Slot member(Slot& table, const std::string& key) const override {
    return find_field(kColumns<Row>, table, key, [&]<class Column>(const Column& /*column*/) {
      static constexpr ColumnDecoder<Row, Column> kDecoder{};
      return Slot{.decoder = &kDecoder, .target = table.target, .seen = table.seen};
    });
  }
  std::string fault(const Slot& table) const override {
    const bool has_rows = !static_cast<std::vector<Row>*>(table.target)->empty();
    return missing_field(kColumns<Row>, table, [&](const auto& /*column*/) { return has_rows; });
  }
};

}  // namespace tracelens::profile
