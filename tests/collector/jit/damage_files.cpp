// damage_files assembly|lines|pdb|events|gaps|elf FILE ROUNDS: reads the file whole, then with seeded damage in each
// round. Prints how much each reading yielded. It must never crash or hang.
#include <unistd.h>

#include <cstdio>
#include <random>

#include "collector/symbols/dotnet/assembly.h"
#include "collector/symbols/dotnet/gc_events.h"
#include "collector/symbols/dotnet/portable_pdb.h"
#include "collector/symbols/dotnet/precompiled_maps.h"
#include "collector/symbols/native/module_symbols.h"
#include "collector/symbols/native/tail_jumps.h"

namespace {

using namespace tracelens;

constexpr size_t kProbes = 2000;

int file_with(std::string_view bytes) {
  FILE* file = std::tmpfile();
  std::fwrite(bytes.data(), 1, bytes.size(), file);
  int descriptor = dup(fileno(file));
  std::fclose(file);
  return descriptor;
}

std::optional<jit::dotnet::PeImage> image_with(std::string_view bytes) {
  return jit::dotnet::PeImage::open(jit::dotnet::image_in_file(*symbols::InputFile::adopt(file_with(bytes))));
}

size_t names_in_assembly(std::string_view bytes) {
  const auto image = image_with(bytes);
  auto assembly = image ? jit::dotnet::Assembly::read(*image) : nullptr;
  if (!assembly) return 0;
  size_t names = assembly->imports().size();
  for (size_t i = 0; i < kProbes; ++i) {
    names += assembly->method(assembly->place_of(bytes.size() * i / kProbes).method).empty() ? 0 : 1;
  }
  return names;
}

// Of a precompiled assembly with an embedded PDB.
size_t lines_in_assembly(std::string_view bytes) {
  const auto image = image_with(bytes);
  if (!image) return 0;
  const auto assembly = jit::dotnet::Assembly::read(*image);
  const auto pdb = jit::dotnet::PortablePdb::find(*image, "/damaged");
  const jit::dotnet::PrecompiledMaps maps(*image);
  size_t found = 0;
  for (size_t i = 0; assembly && pdb && i < kProbes; ++i) {
    const auto place = assembly->place_of(bytes.size() * i / kProbes);
    const std::optional<uint32_t> il_offset = maps.il_offset(place);
    found += il_offset && pdb->line_at(place.method, *il_offset) ? 1 : 0;
  }
  return found;
}

size_t lines_in_pdb(std::string_view bytes) {
  auto pdb = jit::dotnet::PortablePdb::parse(bytes, "");
  size_t found = 0;
  for (uint32_t method = 0; pdb && method < kProbes; ++method) found += pdb->line_at(method, UINT32_MAX) ? 1 : 0;
  return found;
}

size_t lines_in_module(std::string_view bytes) {
  auto module = symbols::ModuleSymbols::open({.path = "/damaged", .descriptor = file_with(bytes)});
  size_t lines = symbols::read_tail_jumps(symbols::InputFile::adopt(file_with(bytes))).size();
  for (size_t i = 0; i < kProbes; ++i) lines += module->resolve(0x1000 + 3 * i).back().line == 0 ? 0 : 1;
  return lines;
}

size_t samples_in_stream(std::string_view bytes, std::mt19937& random) {
  jit::dotnet::GcEvents events;
  jit::dotnet::NettraceReader reader([&](const jit::dotnet::Event& event) { events.add(event); });
  for (size_t piece = 0; !bytes.empty(); bytes.remove_prefix(piece)) {
    piece = std::min<size_t>(1 + random() % 300, bytes.size());
    reader.feed(bytes.substr(0, piece));
  }
  return events.take_news(true).samples.size();
}

size_t gaps_in_stream(std::string_view bytes) {
  jit::dotnet::NettraceReader reader([](const jit::dotnet::Event&) {});
  reader.feed(bytes);
  return reader.has_gap() ? 1 : 0;
}

}  // namespace

int main(int count, char** arguments) {
  auto file = count == 4 ? symbols::InputFile::open(arguments[2]) : std::nullopt;
  if (!file) return 2;
  std::string_view kind = arguments[1];
  const std::string original = file->read(0, file->size());
  std::mt19937 random(1);
  for (int round = 0; round <= std::stoi(arguments[3]); ++round) {
    std::string bytes = original;
    size_t reach = round % 3 == 0 ? std::min<size_t>(1024, bytes.size()) : bytes.size();  // Headers, or anywhere.
    for (int hit = 0; hit < round % 40; ++hit) bytes[random() % reach] = static_cast<char>(random());
    if (round % 10 == 9) bytes.resize(random() % bytes.size());
    std::printf("%zu\n", kind == "assembly" ? names_in_assembly(bytes)
                         : kind == "lines"  ? lines_in_assembly(bytes)
                         : kind == "pdb"    ? lines_in_pdb(bytes)
                         : kind == "elf"    ? lines_in_module(bytes)
                         : kind == "gaps"   ? gaps_in_stream(bytes)
                                            : samples_in_stream(bytes, random));
  }
}
