#include "collector/symbols/dotnet/bundle.h"

#include <algorithm>

#include "collector/symbols/dotnet/portable_pdb.h"
#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kManifestVersion = 6;
constexpr uint64_t kLargestManifest = 16 << 20;
constexpr uint64_t kLargestPackedFile = 1 << 30;
constexpr uint64_t kSettingsInManifest = 40;

std::string_view read_counted_text(ByteReader& reader) {
  const uint32_t low = reader.u8();
  return reader.take(low < 0x80 ? low : (low & 0x7F) | reader.u8() << 7);
}

}  // namespace

std::optional<Bundle> Bundle::read(symbols::InputFile executable, uint64_t marker) {
  const uint64_t start = ByteReader(executable.read(marker, sizeof marker)).u64();
  if (start == 0 || start >= executable.size()) return std::nullopt;
  const std::string manifest = executable.read(start, std::min(executable.size() - start, kLargestManifest));
  ByteReader reader(manifest);
  if (reader.u32() != kManifestVersion) return std::nullopt;
  reader.skip(4);  // The minor version.
  const uint32_t count = reader.u32();
  read_counted_text(reader);  // The bundle's id.
  reader.skip(kSettingsInManifest);
  Bundle bundle;
  for (uint32_t number = 0; number < count && reader.ok(); ++number) {
    File file{.offset = reader.u64(), .bytes = reader.u64(), .packed_bytes = reader.u64()};
    reader.skip(1);  // Its kind.
    file.name = read_counted_text(reader);
    bundle.files_.push_back(std::move(file));
  }
  if (!reader.ok()) return std::nullopt;
  std::ranges::sort(bundle.files_, {}, &File::offset);
  bundle.executable_ = std::make_shared<symbols::InputFile>(std::move(executable));
  return bundle;
}

const Bundle::File* Bundle::file_at(uint64_t offset) const {
  const auto after = std::ranges::upper_bound(files_, offset, {}, &File::offset);
  if (after == files_.begin()) return nullptr;
  const File& file = *std::prev(after);
  return file.packed_bytes == 0 && offset - file.offset < file.bytes ? &file : nullptr;
}

bool Bundle::has_compressed_files() const {
  return std::ranges::any_of(files_, [](const File& file) { return file.packed_bytes != 0; });
}

ImageSource Bundle::content(const File& file) const {
  if (file.packed_bytes == 0) {
    return [executable = executable_, start = file.offset](uint64_t offset, uint64_t bytes) {
      return executable->read(start + offset, bytes);
    };
  }
  const auto whole = std::make_shared<std::string>();
  if (file.bytes <= kLargestPackedFile)
    *whole = inflate_exactly(executable_->read(file.offset, file.packed_bytes), file.bytes);
  return [whole](uint64_t offset, uint64_t bytes) { return std::string(ByteReader(*whole, offset).take(bytes)); };
}

}  // namespace tracelens::jit::dotnet
