#include "base/gzip.h"

#include <zlib.h>

#include "base/temporary_file.h"

namespace tracelens {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;

void compress_into(const Sink& sink, const std::function<void(const Sink&)>& produce) {
  constexpr int kWithGzipHeader = 16;
  constexpr int kUsualMemory = 8;
  z_stream stream{};
  // The fastest level, as a program's exit waits for its profile.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kWithGzipHeader, kUsualMemory, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
  std::string packed(kPieceBytes, '\0');
  const auto pack = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = bytes.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_out = packed.size();
      deflate(&stream, flush);
      sink({packed.data(), packed.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  produce([&](std::string_view piece) {
    for (size_t at = 0; at < piece.size(); at += kPieceBytes) pack(piece.substr(at, kPieceBytes), Z_NO_FLUSH);
  });
  pack({}, Z_FINISH);
}

}  // namespace

void write_as(std::string_view path, int descriptor, const std::function<void(const Sink&)>& produce) {
  write_all(descriptor,
            [&](const Sink& sink) { path.ends_with(kGzipExtension) ? compress_into(sink, produce) : produce(sink); });
}

GzipReader::GzipReader(Descriptor file) : file_(gzdopen(file.get(), "r"), gzclose), buffer_(kPieceBytes, '\0') {
  if (!file_) throw std::bad_alloc();
  file.release();
  // No larger, or it would copy a plain file through its own buffer.
  gzbuffer(file_.get(), kPieceBytes / 2);
}

std::string_view GzipReader::next_piece() {
  const int size = gzread(file_.get(), buffer_.data(), buffer_.size());
  if (size > 0) return {buffer_.data(), static_cast<size_t>(size)};
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw_errno();
  if (error == Z_MEM_ERROR) throw std::bad_alloc();
  if (error != Z_OK) throw Damaged{error == Z_BUF_ERROR};
  return {};
}

int64_t GzipReader::offset() const { return gzoffset(file_.get()); }

}  // namespace tracelens
