// Writes and reads a profile the size of a long Python run, and prints the CPU time of each.
// usage: profile_benchmark FILE [SCALE]
#include <fmt/format.h>

#include <ctime>
#include <filesystem>
#include <random>

#include "collector/profile/output_file.h"
#include "collector/profile/read.h"

namespace {

using namespace tracelens::profile;

Profile large_profile(uint32_t scale) {
  constexpr uint32_t kFrames = 20'000;
  std::mt19937 random(1);
  const auto below = [&](size_t limit) { return static_cast<uint32_t>(random() % limit); };
  Profile profile{.complete = true, .strings = {"", "malloc", "/usr/bin/app", "app.c"}};
  for (uint32_t i = 0; i < kFrames; ++i) {
    profile.frames.push_back({StringId(profile.strings.size()), StringId{2}, StringId{3}, 1 + below(5000)});
    profile.strings.push_back(fmt::format("function_{}", i));
  }
  Process& process = profile.processes.emplace_back(Process{.command = {"app"}, .threads = {Thread{}}});
  // Each new stack branches off an earlier one.
  for (uint32_t site = 0; site < 600'000 * scale; ++site) {
    StackId stack{below(profile.nodes.size())};
    for (uint32_t depth = site % 3 == 0 ? 4 : 3; depth > 0; --depth) {
      profile.nodes.push_back({stack, FrameId{1 + below(kFrames)}});
      stack = StackId(profile.nodes.size() - 1);
    }
    const uint64_t count = 1 + below(20);
    const uint64_t size = 16 + below(200);
    const uint64_t held = below(4) == 0 ? size : 0;
    process.heap_sites.push_back({{StringId{1}, stack}, count, count * size, held, 0, 0, below(count)});
    process.totals.allocations += count;
    process.totals.bytes += count * size;
    process.totals.peak_bytes += held;
  }
  return profile;
}

void time_it(std::string_view what, const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  fmt::print("{}: {:.3f} s\n", what, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const Profile profile = large_profile(argc > 2 ? std::stoul(argv[2]) : 1);
  auto output = tracelens::OutputFile::claim(argv[1], 0);
  time_it("write", [&] { output.replace(profile); });
  time_it("read", [&] { read_profile(output.path()); });
  fmt::print("{} nodes, {} sites, {} bytes\n", profile.nodes.size(), profile.processes[0].heap_sites.size(),
             std::filesystem::file_size(output.path()));
}
