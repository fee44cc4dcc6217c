#include "collector/profile/write.h"

#include "collector/profile/conclusions.h"
#include "collector/profile/schema.h"

namespace tracelens::profile {
namespace {

class Writer {
 public:
  explicit Writer(const Sink& sink) : json_(sink) {}

  void write_file(const Profile& profile, const std::function<void(JsonWriter&)>& add_conclusions) {
    json_.object([&] {
      json_.field("format", kFormatName);
      json_.field("version", kFormatVersion);
      // The notices again, for readers that know only this list.
      json_.key("warnings").array(profile.notices, [&](const Notice& notice) { json_.value(notice.text); });
      write_fields(profile);
      json_.key("conclusions").object([&] {
        write_conclusions(json_, profile);
        if (add_conclusions) add_conclusions(json_);
      });
    });
    json_.end_line();
    json_.flush();
  }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (Record<T>) {
      json_.object([&] { write_fields(value); });
    } else if constexpr (std::is_enum_v<T>) {
      json_.value(index(value));
    } else {
      json_.value(value);
    }
  }

  void write(Ending ending) { json_.value(kEndingNames.at(index(ending))); }

  void write(const std::map<std::string, uint64_t>& counts) {
    json_.object([&] {
      for (const auto& [name, count] : counts) json_.field(name, count);
    });
  }

  void write(const Figures& figures) {
    json_.open('[');
    for (size_t row = 0; row < figures.size(); ++row) json_.value(figures[row]);
    json_.close(']');
  }

  template <class T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : json_.null();
  }

  template <class T>
  void write(const std::vector<T>& items) {
    if constexpr (TableRow<T>) {
      json_.object([&] { for_each_field(kColumns<T>, [&](const auto& column) { write_column(column, items); }); });
    } else {
      json_.array(items, [&](const T& item) { write(item); });
    }
  }

  template <class Column, class Row>
  void write_column(const Column& column, const std::vector<Row>& rows) {
    json_.key(column.name).array(rows, [&](const Row& row) {
      if constexpr (std::is_same_v<Column, ParentField>) {
        json_.value(static_cast<uint32_t>(&row - rows.data()) - index(row.parent));
      } else if constexpr (std::is_same_v<decltype(Column::of(row)), const bool&>) {
        json_.value(int{Column::of(row)});
      } else {
        write(Column::of(row));
      }
    });
  }

  template <class T>
  void write_fields(const T& record) {
    for_each_field(kFields<T>, [&](const auto& field) {
      if (is_empty_table(field.of(record))) return;
      json_.key(field.name);
      write(field.of(record));
    });
  }

  static bool is_empty_table(const auto& /*value*/) { return false; }
  static bool is_empty_table(const HeapSites& sites) { return sites.empty(); }
  template <TableRow Row>
  static bool is_empty_table(const std::vector<Row>& rows) {
    return rows.empty();
  }

  JsonWriter json_;
};

}  // namespace

void write_profile(const Profile& profile, const Sink& sink, const std::function<void(JsonWriter&)>& add_conclusions) {
  Writer(sink).write_file(profile, add_conclusions);
}

}  // namespace tracelens::profile
