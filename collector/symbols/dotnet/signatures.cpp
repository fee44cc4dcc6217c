#include "collector/symbols/dotnet/signatures.h"

#include "collector/symbols/dotnet/metadata_tables.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kHasTypeArguments = 0x04;
constexpr uint32_t kBySlot = 0x08;
constexpr uint32_t kByReference = 0x10;
constexpr uint32_t kConstrained = 0x20;
constexpr uint32_t kHasOwner = 0x40;
constexpr uint32_t kInOtherModule = 0x80;
constexpr uint8_t kGenericConvention = 0x10;

// A real signature is far smaller. The bound keeps a damaged image's cost in proportion to its size.
constexpr int kMostTypes = 2000;

enum class Element : uint8_t {
  first_primitive = 0x01,
  last_primitive = 0x0E,
  pointer = 0x0F,
  by_reference = 0x10,
  value_type = 0x11,
  class_type = 0x12,
  type_variable = 0x13,
  array = 0x14,
  generic_instance = 0x15,
  typed_reference = 0x16,
  native_int = 0x18,
  native_unsigned = 0x19,
  function_pointer = 0x1B,
  object = 0x1C,
  vector = 0x1D,
  method_variable = 0x1E,
  required_modifier = 0x1F,
  optional_modifier = 0x20,
  variable_by_row = 0x3B,
  native_value_type = 0x3D,
  canonical = 0x3E,
  other_module = 0x3F,
};

class SignatureReader {
 public:
  explicit SignatureReader(ByteReader& bytes) : bytes_(bytes) {}

  uint32_t number() { return read_compressed(bytes_); }

  void skip_types(uint32_t count) {
    for (; count > 0 && bytes_.ok(); --count) skip_type();
  }

  // Returns the number of the module that defines the type, its arguments aside. 0 if it names none.
  uint32_t skip_type() {
    if (++types_ > kMostTypes) bytes_.fail();
    using enum Element;
    auto element = static_cast<Element>(bytes_.u8());
    switch (element) {
      case other_module: {
        const uint32_t module = number();
        skip_type();
        return module;
      }
      case generic_instance: {
        const uint32_t module = skip_type();
        skip_types(number());
        return module;
      }
      case value_type:
      case class_type:
      case type_variable:
      case method_variable:
      case variable_by_row:
        number();
        return 0;
      case required_modifier:
      case optional_modifier:
        number();
        return skip_type();
      case pointer:
      case by_reference:
      case vector:
      case native_value_type:
        return skip_type();
      case array:
        skip_type();
        if (number() != 0) {  // The rank, then the sizes and the lower bounds.
          skip_numbers();
          skip_numbers();
        }
        return 0;
      case function_pointer:
        if ((bytes_.u8() & kGenericConvention) != 0) number();
        skip_types(number() + 1);
        return 0;
      case typed_reference:
      case native_int:
      case native_unsigned:
      case object:
      case canonical:
        return 0;
      default:
        if (element < first_primitive || element > last_primitive) bytes_.fail();
        return 0;
    }
  }

 private:
  void skip_numbers() {
    constexpr uint32_t kHighestRank = 32;
    uint32_t count = number();
    if (count > kHighestRank) bytes_.fail();
    for (; count > 0 && bytes_.ok(); --count) number();
  }

  ByteReader& bytes_;
  int types_ = 0;
};

}  // namespace

MethodReference read_instance_signature(ByteReader& reader) {
  SignatureReader signature(reader);
  uint32_t flags = signature.number();
  if (flags > UINT8_MAX) reader.fail();
  const uint32_t stated_module = (flags & kInOtherModule) != 0 ? signature.number() : 0;
  const uint32_t owners_module = (flags & kHasOwner) != 0 ? signature.skip_type() : 0;
  uint32_t row = signature.number();
  if ((flags & kHasTypeArguments) != 0) signature.skip_types(signature.number());
  if ((flags & kConstrained) != 0) signature.skip_type();
  return {(flags & (kByReference | kBySlot)) != 0 ? 0 : row,
          (flags & kInOtherModule) != 0 ? stated_module : owners_module};
}

}  // namespace tracelens::jit::dotnet
