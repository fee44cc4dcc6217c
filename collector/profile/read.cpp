#include "collector/profile/read.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/gzip.h"
#include "base/temporary_file.h"
#include "collector/profile/decoders.h"
#include "collector/profile/upgrade.h"
#include "collector/profile/validate.h"

namespace tracelens::profile {
namespace {

constexpr std::string_view kAdvice = "Copy it again, or record a new one.";
constexpr std::string_view kImpossible = "has an impossible value";

// Feeds the parser from a function that returns the next piece, or nothing at the end.
class Pieces : public std::streambuf {
 public:
  explicit Pieces(std::function<std::string_view()> next) : next_(std::move(next)) {}
  uint64_t bytes_read() const { return bytes_read_; }
  uint64_t bytes_skipped() const { return bytes_skipped_; }

  // Nearly all of a profile is arrays of small numbers, on which a general parser spends ten times the time that they
  // need. When it has just read a number and the comma after it, this passes the numbers that follow to `take`, and
  // skips them. It leaves the last one, and anything that is not plain, to the parser.
  template <class Take>
  void skip_numbers(Take take) {
    constexpr ptrdiff_t kMostDigits = 19;
    char* start = gptr();
    if (start == eback() || start[-1] != ',') return;
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    while (egptr() - start > kMostDigits + 1) {
      uint64_t number = 0;
      char* end = start;
      for (; is_digit(*end) && end - start < kMostDigits; ++end)
        number = 10 * number + static_cast<uint64_t>(*end - '0');
      if (end == start || *end != ',' || (*start == '0' && end - start > 1)) break;
      take(number);
      start = end + 1;
    }
    bytes_skipped_ += static_cast<uint64_t>(start - gptr());
    setg(eback(), start, egptr());
  }

 private:
  int_type underflow() override {
    const std::string_view piece = next_();
    if (piece.empty()) return traits_type::eof();
    bytes_read_ += piece.size();
    char* begin = const_cast<char*>(piece.data());  // A streambuf never writes to what it reads.
    setg(begin, begin, begin + piece.size());
    return traits_type::to_int_type(*begin);
  }

  std::function<std::string_view()> next_;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_skipped_ = 0;
};

// Receives nlohmann's SAX events. After a fault it goes on, looking only for "format" and "version": they may come
// last, and a foreign or newer file must not be called damaged.
class Handler {
 public:
  explicit Handler(Pieces& input) : input_(input) {}

  bool null() {
    return scalar([](const Slot& slot) { return slot.decoder->null(slot.target); });
  }
  bool boolean(bool truth) { return whole(truth ? 1 : 0); }
  bool number_unsigned(uint64_t number) {
    whole(number);
    if (skipped_depth_ == 0 && !levels_.empty() && levels_.back().is_array) {
      // As whole() does, but without a copy of each slot, which would take as long as all the rest.
      Slot& array = levels_.back().slot;
      input_.skip_numbers([&](uint64_t next) {
        const Slot element = array.decoder->element(array);
        ++array.count;
        if (element.decoder != nullptr && !element.decoder->whole(element.target, next)) complain(kImpossible);
      });
    }
    return true;
  }
  bool number_integer(int64_t number) {
    if (number == 0) return whole(0);
    return scalar([&](const Slot& slot) { return slot.decoder->negative(slot.target, number); });
  }
  // jq writes large integers as 1e+17.
  bool number_float(double number, const std::string& /*text*/) {
    if (number >= 0 && number <= 0x1p64 && number == std::floor(number)) {
      return whole(number < 0x1p64 ? static_cast<uint64_t>(number) : UINT64_MAX);
    }
    return scalar([](const Slot& /*slot*/) { return false; });
  }
  bool string(std::string& text) {
    return scalar([&](const Slot& slot) { return slot.decoder->text(slot.target, text); });
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open(false); }
  bool start_array(size_t /*size*/) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    if (skipped_depth_ > 0) return true;
    Level& level = levels_.back();
    level.key = name;
    if (levels_.size() == 1 && (name == "format" || name == "version")) {
      next_ = name == "format" ? slot_for(format_) : slot_for(version_);
    } else if (levels_.size() == 1 && name == "warnings") {
      next_ = slot_for(warnings_);
    } else {
      next_ = fault_.empty() ? level.slot.decoder->member(level.slot, name) : Slot{};
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) {
    bad_byte_ = position + input_.bytes_skipped();
    return false;
  }

  Profile finish(const std::string& name, uint64_t bytes_read) && {
    const auto refuse = [&](std::string_view why) { return UserError(fmt::format("cannot read {}: {}", name, why)); };
    if (bytes_read == 0) throw refuse("the file is empty. Record a profile with 'tracelens run'.");
    const bool cut_off = bad_byte_ > bytes_read && !levels_.empty();
    if (format_ != kFormatName && !(cut_off && format_.empty())) {
      throw refuse(bad_byte_ > 0 ? "not a tracelens profile, which is JSON in UTF-8, plain or in gzip. Convert it, or "
                                   "record one with 'tracelens run'."
                                 : "not a tracelens profile. Record one with 'tracelens run'.");
    }
    if (version_ > kFormatVersion) {
      throw refuse(fmt::format("its format is version {}, and this tracelens reads version {}. Upgrade tracelens.",
                               version_, kFormatVersion));
    }
    if (cut_off) throw refuse(fmt::format("it is cut off after {} bytes. {}", bytes_read, kAdvice));
    if (bad_byte_ > 0) fault_ = fmt::format("invalid JSON at byte {}", bad_byte_);
    if (fault_.empty() && version_ < 1) fault_ = "it has no version";
    if (fault_.empty()) fault_ = link_nodes();
    if (fault_.empty()) fault_ = find_fault(profile_);
    if (!fault_.empty()) throw refuse(fmt::format("it is damaged: {}. {}", fault_, kAdvice));
    upgrade(profile_, warnings_);
    return std::move(profile_);
  }

 private:
  struct Level {
    Slot slot;
    bool is_array;
    std::string key;
  };

  Slot take_slot() {
    if (skipped_depth_ > 0) return {};
    if (levels_.empty() || !levels_.back().is_array) return std::exchange(next_, {});
    Slot& array = levels_.back().slot;
    const Slot element = array.decoder->element(array);
    ++array.count;
    return element;
  }

  template <class Store>
  bool scalar(Store store) {
    const Slot slot = take_slot();
    if (slot.decoder != nullptr && !store(slot)) complain(kImpossible);
    return true;
  }

  bool whole(uint64_t number) {
    return scalar([&](const Slot& slot) { return slot.decoder->whole(slot.target, number); });
  }

  bool open(bool is_array) {
    Slot slot = take_slot();
    if (slot.decoder != nullptr) {
      if (is_array ? slot.decoder->open_array(slot) : slot.decoder->open_object(slot)) {
        levels_.push_back({slot, is_array});
        return true;
      }
      complain(kImpossible);
    }
    ++skipped_depth_;
    return true;
  }

  bool close() {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return true;
    }
    const Slot slot = levels_.back().slot;
    levels_.pop_back();
    if (const std::string fault = slot.decoder->fault(slot); !fault.empty()) complain(fault);
    return true;
  }

  // Names the place as jq would.
  [[gnu::cold]] void complain(std::string_view what) {
    if (!fault_.empty()) return;
    for (const Level& level : levels_) {
      fault_ += level.is_array ? fmt::format("[{}]", level.slot.count - 1) : "." + level.key.substr(0, 40);
    }
    fault_ = fmt::format("{} {}", fault_.empty() ? "it" : fault_, what);
  }

  std::string link_nodes() {
    uint32_t row = 0;
    for (Node& node : profile_.nodes) {
      const uint32_t distance = index(node.parent);
      if (distance > row) return fmt::format(".nodes.parent_distance[{}] is out of range", row);
      node.parent = StackId{row++ - distance};
    }
    return {};
  }

  Pieces& input_;
  Profile profile_;
  std::vector<std::string> warnings_;
  std::string format_;
  int64_t version_ = 0;
  Slot next_ = slot_for(profile_);
  std::vector<Level> levels_;
  size_t skipped_depth_ = 0;
  size_t bad_byte_ = 0;  // Counted from 1.
  std::string fault_;
};

Profile parse(Pieces pieces, const std::string& name) {
  std::istream stream(&pieces);
  Handler handler(pieces);
  nlohmann::json::sax_parse(stream, &handler);
  return std::move(handler).finish(name, pieces.bytes_read());
}

}  // namespace

Profile parse_profile(std::string_view json, const std::string& name) {
  return parse(Pieces([&] { return std::exchange(json, {}); }), name);
}

Profile read_profile(const std::string& path, const Progress& progress) {
  try {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) throw_errno();
    GzipReader reader(std::move(file));
    const auto next_piece = [&] {
      const std::string_view piece = reader.next_piece();
      if (progress && status.st_size > 0) {
        progress(std::clamp(static_cast<double>(reader.offset()) / static_cast<double>(status.st_size), 0.0, 1.0));
      }
      return piece;
    };
    return parse(Pieces(next_piece), path);
  } catch (const GzipReader::Damaged& damaged) {
    throw UserError(fmt::format("cannot read {}: its compressed data is {}. {}", path,
                                damaged.is_cut_off ? "cut off" : "damaged", kAdvice));
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    const char* advice = code == EACCES ? "A profile is private to the user who recorded it: read it as that user."
                                        : "Give the path of a profile.";
    throw UserError(fmt::format("cannot read {}: {}. {}", path, describe_error(code), advice));
  }
}

}  // namespace tracelens::profile
