#include "collector/symbols/python/names.h"

#include "collector/profile/python_frames.h"
#include "collector/symbols/native/input_file.h"

namespace tracelens::symbols::python {
namespace {

using profile::Origin;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Empty if it is missing, or larger.
std::string read_source(const std::string& path, uint64_t most_bytes) {
  const std::optional<InputFile> file = path.starts_with('/') ? InputFile::open(path) : std::nullopt;
  return file && file->size() <= most_bytes ? file->read(0, file->size()) : "";
}

bool is_installed_package(std::string_view file) {
  return contains(file, "/site-packages/") || contains(file, "/dist-packages/") || contains(file, ".egg/");
}

// As in /usr/lib/python3.11/json/decoder.py, or in lib64/python311.zip.
bool is_in_standard_library(std::string_view file) {
  return file.starts_with("<frozen ") || contains(file, "/lib/python3") || contains(file, "/lib64/python3");
}

// The few lines that an installer writes for a package's command, and that every stack of the command starts in.
bool is_launcher(const std::string& file) {
  constexpr uint64_t kLongest = 2048;
  const std::string source = read_source(file, kLongest);
  return source.starts_with("#!") && contains(source, "sys.argv[0] = ") && contains(source, "sys.exit(");
}

}  // namespace

Origin Names::origin_of(const Function& function) {
  const std::string& file = function.file;
  if (is_installed_package(file)) return Origin::library;
  if (is_in_standard_library(file) || function.name == profile::kInterpreterFrame) return Origin::runtime;
  // Methods that dataclasses, namedtuple and attrs write. A program that is given with -c has "<string>" too.
  const bool is_dunder = function.name.ends_with("__");
  if (file.starts_with('<') && file != "<stdin>" && (is_dunder || function.name == "<lambda>")) return Origin::runtime;
  if (function.name != "<module>" || !contains(file, "/bin/")) return Origin::application;
  const auto [known, is_new] = is_launcher_.try_emplace(file);
  if (is_new) known->second = is_launcher(file);
  return known->second ? Origin::runtime : Origin::application;
}

const Scopes& Names::scopes_in(const std::string& file) {
  constexpr uint64_t kLongest = uint64_t{64} << 20;
  const auto known = scopes_.find(file);
  return known != scopes_.end() ? known->second : scopes_.emplace(file, read_source(file, kLongest)).first->second;
}

Symbol Names::symbol(const Function& function, uint64_t line) {
  return {.function = function.is_qualified ? function.name
                                            : scopes_in(function.file).qualify(function.name, function.first_line),
          .module = profile::kPythonModule,
          .file = function.file,
          .line = static_cast<uint32_t>(line),
          .origin = origin_of(function),
          .managed = function.name != profile::kInterpreterFrame};
}

}  // namespace tracelens::symbols::python
