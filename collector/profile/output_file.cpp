#include "collector/profile/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/error.h"
#include "base/gzip.h"
#include "base/temporary_file.h"
#include "collector/profile/destination.h"
#include "collector/profile/write.h"

namespace tracelens {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kOwnerPatience = 1s;
constexpr auto kReaderPatience = 2s;
constexpr auto kPollInterval = 5ms;
constexpr size_t kLongestProgramName = 100;

std::string explain(int error) {
  switch (error) {
    case ENOENT:
      return "no such folder. Create it, or name another file.";
    case EISDIR:
      return "it is a folder. Name a file.";
    case ENXIO:
      return "nothing reads it. Start the reader first, or name another file.";
    case ENOSPC:
    case EDQUOT:
      return describe_error(error) + ". Free some space, or name another file.";
    default:
      return describe_error(error) + ". Name a file that you can write.";
  }
}

template <class Work>
void writing(const std::string& path, Work work) {
  try {
    work();
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("cannot write {}: {}", path, explain(error.code().value())));
  }
}

// A FIFO that nobody reads must not keep a collector for ever.
Descriptor open_stream(const std::string& path, const Descriptor& inherited) {
  if (inherited) return Descriptor(fcntl(inherited.get(), F_DUPFD_CLOEXEC, 0));
  for (const auto deadline = Clock::now() + kReaderPatience;; std::this_thread::sleep_for(kPollInterval)) {
    Descriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (stream) return stream;
    if (errno != ENXIO || Clock::now() > deadline) throw_errno();
  }
}

// Where the file system has no locks, every file counts as free.
bool lock(int descriptor) { return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

struct Superseded {};

void fill(int descriptor, const std::string& path, const profile::Profile& profile,
          const std::function<bool()>& is_superseded = {}) {
  write_as(path, descriptor, [&](const Sink& sink) {
    profile::write_profile(profile, [&](std::string_view piece) {
      if (is_superseded && is_superseded()) throw Superseded();
      sink(piece);
    });
  });
}

// Whether this failure to put a new file at a name leaves writing into the old one worth a try: the old one is a mount
// point, as with `docker run -v FILE:FILE`, or its folder cannot be written.
bool forbids_only_replacing(const std::system_error& error) {
  const int code = error.code().value();
  return code == EBUSY || code == EACCES || code == EPERM || code == EROFS;
}

// The new contents are made first and their space is reserved, so only a kill during the copy leaves a broken file.
void overwrite(const Descriptor& file, const std::function<void(int descriptor)>& produce) {
  const Descriptor spool = open_spool();
  produce(spool.get());
  const off_t size = lseek(spool.get(), 0, SEEK_CUR);
  const off_t old_size = lseek(file.get(), 0, SEEK_END);
  try {
    const std::string blanks(size_t{64} << 10, ' ');
    write_all(file.get(), [&](const Sink& sink) {
      for (off_t reserved = old_size; reserved < size; reserved += std::ssize(blanks)) {
        sink(std::string_view(blanks).substr(0, size - reserved));
      }
    });
  } catch (const std::system_error&) {
    std::ignore = ftruncate(file.get(), old_size);
    throw;
  }
  fchmod(file.get(), 0600);
  lseek(file.get(), 0, SEEK_SET);
  copy_spool(spool, file.get());
  if (ftruncate(file.get(), size) != 0) throw_errno();
}

}  // namespace

OutputFile OutputFile::claim_default(const std::string& folder, const std::string& program_name, int64_t pid) {
  std::string program = fs::path(program_name).filename().native().substr(0, kLongestProgramName);
  std::ranges::replace_if(
      program, [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; }, '_');
  const fs::path path = fs::path(folder) / fmt::format("tracelens.{}.{}.json", program, pid);
  OutputFile output;
  writing(path, [&] {
    if (!output.create(fs::absolute(path))) output.create_with_suffix(fs::absolute(path));
  });
  return output;
}

OutputFile OutputFile::claim(const std::string& pattern, int64_t pid) {
  const std::string name = expand_output_pattern(pattern, pid);
  OutputFile output;
  writing(name, [&] {
    Destination destination = locate_output(name);
    output.path_ = destination.path;
    output.inherited_ = std::move(destination.inherited);
    if (destination.is_stream) return;
    const auto deadline = Clock::now() + kOwnerPatience;
    for (; Clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
      if (fs::exists(destination.path) ? output.take(destination.path) : output.create(destination.path)) return;
    }
    output.create_with_suffix(destination.path);
    output.warning_ =
        fmt::format("another run is still writing {}, so this profile is {}. Put %p in the name.", name, output.path_);
  });
  return output;
}

OutputFile::~OutputFile() {
  if (is_placeholder_ && file_ && is_named(file_.get(), path_)) unlink(path_.c_str());
}

bool OutputFile::create(const std::string& path) {
  TemporaryFile temporary(fs::path(path).parent_path());
  lock(temporary.descriptor());
  fill(temporary.descriptor(), path,
       {.notices = {{profile::notice::kCheckpoint,
                     "nothing is recorded yet: the collector has not made its first checkpoint."}}});
  if (!temporary.publish_as_new(path)) return false;
  path_ = path;
  file_ = temporary.release();
  is_placeholder_ = true;
  return true;
}

void OutputFile::create_with_suffix(const std::string& path) {
  fs::path name = path;
  std::string extension = name.extension();
  if (extension == kGzipExtension) extension.insert(0, name.replace_extension().extension());
  const std::string stem = path.substr(0, path.size() - extension.size());
  for (uint64_t number = 2;; ++number) {
    const std::string candidate = fmt::format("{}.{}{}", stem, number, extension);
    if (access(candidate.c_str(), F_OK) != 0 && create(candidate)) return;
  }
}

bool OutputFile::take(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno != ENOENT) throw_errno();
  // The owner may have put a new file there, and let go of this one.
  if (!file || !lock(file.get()) || !is_named(file.get(), path)) return false;
  // A mount point shows itself only later, when it is to be replaced.
  try {
    const TemporaryFile probe(fs::path(path).parent_path());
  } catch (const std::system_error& error) {
    if (!forbids_only_replacing(error)) throw;
    is_written_in_place_ = true;
  }
  if (is_written_in_place_) open_spool();  // Fails now, if it is going to.
  file_ = std::move(file);
  return true;
}

void OutputFile::replace(const profile::Profile& profile, const std::function<bool()>& is_superseded) {
  writing(path_, [&] {
    // Its reader must not wait for the collector, which may live on with a daemon.
    if (is_stream()) return fill(open_stream(path_, std::exchange(inherited_, {})).get(), path_, profile);
    try {
      put([&](int descriptor) { fill(descriptor, path_, profile, is_superseded); });
    } catch (const Superseded&) {
      return;
    }
    is_placeholder_ = false;
  });
}

void OutputFile::put(const std::function<void(int descriptor)>& produce) {
  if (is_written_in_place_) return overwrite(file_, produce);
  try {
    TemporaryFile temporary(fs::path(path_).parent_path());
    lock(temporary.descriptor());  // Before it has the name, so that the name is never without an owner.
    produce(temporary.descriptor());
    temporary.publish_over(path_);
    replaced_ = std::exchange(file_, temporary.release());
  } catch (const std::system_error& error) {
    if (!forbids_only_replacing(error) || !is_named(file_.get(), path_)) throw;
    is_written_in_place_ = true;
    overwrite(file_, produce);
  }
}

std::string expand_output_pattern(const std::string& pattern, int64_t pid) {
  std::string name;
  for (size_t i = 0; i < pattern.size(); ++i) {
    std::array<char, 256> text{};
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (code == 'p') {
      name += std::to_string(pid);
    } else if (code == 'h') {
      gethostname(text.data(), text.size() - 1);
      std::ranges::replace(text, '/', '_');
    } else if (code == 't') {
      const std::time_t now = std::time(nullptr);
      std::tm parts{};
      std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    } else {
      name += pattern[i];
      if (code != '%') continue;
    }
    name += text.data();
    ++i;
  }
  return name;
}

void write_file(const std::string& path, const std::function<void(const Sink&)>& produce) {
  writing(path == "-" ? "standard output" : path, [&] {
    if (path == "-") return write_all(STDOUT_FILENO, produce);
    const Destination destination = locate_output(path);
    const auto write = [&](int descriptor) { write_as(destination.path.native(), descriptor, produce); };
    if (destination.is_stream) return write(open_stream(destination.path, destination.inherited).get());
    std::optional<TemporaryFile> temporary;
    try {
      temporary.emplace(destination.path.parent_path());
      write(temporary->descriptor());
      if (!temporary->publish_as_new(destination.path)) temporary->publish_over(destination.path);
    } catch (const std::system_error& error) {
      if (!forbids_only_replacing(error)) throw;
      const Descriptor file(open(destination.path.c_str(), O_WRONLY | O_CLOEXEC));
      if (!file) throw;
      // `produce` may not be able to run twice.
      overwrite(file, [&](int spool) { temporary ? copy_spool(temporary->release(), spool) : write(spool); });
    }
  });
}

void refuse_if_unwritable(const std::string& path) {
  writing(path, [&] { locate_output(path); });
}

void refuse_to_overwrite(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (fs::equivalent(input, output, missing)) {
    throw UserError(fmt::format("cannot write {}: it is being read. Name another file.", output));
  }
}

}  // namespace tracelens
