#include "collector/symbols/dotnet/portable_pdb.h"

#include <filesystem>

#include "collector/symbols/dotnet/metadata_tables.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint64_t kLargestPdb = uint64_t{256} << 20;
constexpr size_t kLongestDocumentName = 4096;

// What an image's debug directory says of its PDB.
struct PdbReference {
  std::string id;
  std::string path;
  std::string embedded;
};

PdbReference read_pdb_reference(const PeImage& image) {
  constexpr size_t kEntrySize = 28;
  constexpr uint32_t kCodeView = 2;
  constexpr uint32_t kEmbeddedPdb = 17;
  constexpr uint16_t kPortableVersion = 0x504D;  // A precompiled image has another entry, for its native code.

  PdbReference reference;
  const std::string directory = image.read(image.debug_directory());
  for (ByteReader entries(directory); entries.remaining() >= kEntrySize;) {
    ByteReader entry(entries.take(kEntrySize), 4);
    const std::string_view stamp = entry.take(4);
    entry.skip(2);
    const uint16_t minor_version = entry.u16();
    const uint32_t type = entry.u32();
    const uint32_t size = entry.u32();
    const Extent extent{entry.u32(), size};
    if (type == kCodeView && minor_version == kPortableVersion) {
      const std::string data = image.read(extent);
      ByteReader record(data, 4);
      reference.id = std::string(record.take(16)).append(stamp);
      record.skip(4);
      reference.path = record.c_string();
    } else if (type == kEmbeddedPdb) {
      reference.embedded = image.read(extent);
    }
  }
  return reference;
}

// Walks a method's sequence points, which are in order of IL offset.
class SequencePoints {
 public:
  SequencePoints(std::string_view blob, uint32_t document) : reader_(blob), document_(document) {
    read_compressed(reader_);  // The signature of the locals.
    if (document_ == 0) document_ = read_compressed(reader_);
  }

  // Moves to the next point that is not hidden. False at the end.
  bool next() {
    while (reader_.remaining() > 0) {
      const uint32_t step = read_compressed(reader_);
      if (step == 0 && !is_first_) {
        document_ = read_compressed(reader_);
        continue;
      }
      is_first_ = false;
      il_offset_ += step;
      const uint32_t lines = read_compressed(reader_);
      const uint32_t columns = read_compressed(reader_);
      if (lines == 0 && columns == 0) continue;
      line_ += line_ == 0 ? read_compressed(reader_) : read_signed();
      read_compressed(reader_);  // The column.
      return reader_.ok();
    }
    return false;
  }

  uint32_t il_offset() const { return il_offset_; }
  uint32_t document() const { return document_; }
  uint32_t line() const { return line_; }

 private:
  // In two's complement. The sign is rotated into the lowest of 7, 14 or 29 bits.
  uint32_t read_signed() {
    const size_t start = reader_.position();
    const uint32_t rotated = read_compressed(reader_);
    const size_t size = reader_.position() - start;
    const int value_bits = size == 1 ? 6 : size == 2 ? 13 : 28;
    return (rotated >> 1) - ((rotated & 1) << value_bits);
  }

  ByteReader reader_;
  uint32_t document_;
  uint32_t il_offset_ = 0;
  uint32_t line_ = 0;
  bool is_first_ = true;
};

}  // namespace

std::optional<PortablePdb> PortablePdb::find(const PeImage& image, const std::string& path) {
  const PdbReference reference = read_pdb_reference(image);
  if (reference.id.empty()) return std::nullopt;
  if (ByteReader embedded(reference.embedded); embedded.take(4) == "MPDB") {
    const uint32_t size = embedded.u32();
    if (size <= kLargestPdb) return parse(inflate_exactly(embedded.take(embedded.remaining()), size), reference.id);
  }
  for (const std::string& place : {std::filesystem::path(path).replace_extension(".pdb").string(), reference.path}) {
    const std::optional<symbols::InputFile> file = symbols::InputFile::open(place);
    if (!file || file->size() > kLargestPdb) continue;
    if (std::optional<PortablePdb> pdb = parse(file->read(0, file->size()), reference.id)) return pdb;
  }
  return std::nullopt;
}

std::optional<PortablePdb> PortablePdb::parse(std::string_view bytes, std::string_view id) {
  constexpr int kDocumentTable = 0x30;  // It and the next, of methods, come first in a PDB.
  const std::string_view identity = metadata_stream(bytes, "#Pdb");
  if (identity.empty() || !identity.starts_with(id)) return std::nullopt;
  ByteReader tables(metadata_stream(bytes, "#~"));
  const TablesHeader header(tables);
  const uint64_t documents = header.rows[kDocumentTable];

  PortablePdb pdb;
  pdb.blob_index_size_ = header.blob_index_size;
  pdb.document_index_size_ = documents > UINT16_MAX ? 4 : 2;
  pdb.document_size_ = 2 * (pdb.blob_index_size_ + header.guid_index_size);
  pdb.documents_ = tables.take(documents * pdb.document_size_);
  pdb.methods_ = tables.take(header.rows[kDocumentTable + 1] * (pdb.document_index_size_ + pdb.blob_index_size_));
  pdb.blobs_ = metadata_stream(bytes, "#Blob");
  return tables.ok() ? std::optional(std::move(pdb)) : std::nullopt;
}

std::string_view PortablePdb::blob(uint64_t index) const {
  ByteReader reader(blobs_, index);
  return reader.take(read_compressed(reader));
}

// A name is kept as a separator and the parts between, so that names share their folders.
std::string PortablePdb::document_name(uint32_t document) const {
  ByteReader parts(blob(ByteReader(documents_, (document - 1) * document_size_).number(blob_index_size_)));
  const auto separator = static_cast<char>(parts.u8());
  std::string name;
  for (bool is_first = true; parts.remaining() > 0 && name.size() < kLongestDocumentName; is_first = false) {
    if (!is_first && separator != '\0') name += separator;
    name += blob(read_compressed(parts)).substr(0, kLongestDocumentName);
  }
  return name;
}

std::optional<SourceLine> PortablePdb::line_at(uint32_t method, uint32_t il_offset) const {
  ByteReader row(methods_, (method - 1) * (document_index_size_ + blob_index_size_));
  const auto first_document = static_cast<uint32_t>(row.number(document_index_size_));
  SequencePoints points(blob(row.number(blob_index_size_)), first_document);
  uint32_t document = 0;
  uint32_t line = 0;
  while (points.next() && points.il_offset() <= il_offset) {
    document = points.document();
    line = points.line();
  }
  std::string file = document_name(document);
  return file.empty() ? std::nullopt : std::optional(SourceLine{std::move(file), line});
}

}  // namespace tracelens::jit::dotnet
