#include "collector/symbols/jit/generated_code.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

namespace tracelens::jit {
namespace {

namespace fs = std::filesystem;

class GeneratedCodeTest : public testing::Test {
 protected:
  GeneratedCodeTest() { fs::create_directory(folder); }
  ~GeneratedCodeTest() override { fs::remove_all(folder); }

  void append(const char* file, std::string_view bytes) const { std::ofstream(folder / file, std::ios::app) << bytes; }

  GeneratedCode watch(bool made_for_tracing = false) const {
    return {ProcessInfo(getpid()), 7, std::time(nullptr), {{folder, made_for_tracing}}};
  }

  const fs::path folder = testing::TempDir() + "generated-code-" + std::to_string(getpid());
};

template <class... Numbers>
std::string packed(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

std::string code_load(uint64_t start, uint64_t size, const std::string& name) {
  std::string body = packed(7U, 7U, start, start, size, uint64_t{0}) + name + '\0' + std::string(size, '\x90');
  return packed(0U, static_cast<uint32_t>(16 + body.size()), uint64_t{0}) + body;
}

TEST_F(GeneratedCodeTest, FollowsAMapAsItGrows) {
  GeneratedCode code = watch();
  EXPECT_EQ(code.find(0x1000), std::nullopt);
  append("perf-7.map", "1000 20 first one\n0x2000 10 sec");
  EXPECT_EQ(code.find(0x101f), "first one");
  EXPECT_EQ(code.find(0x1020), std::nullopt);
  EXPECT_EQ(code.find(0x2000), std::nullopt);
  append("perf-7.map", "ond\n");
  EXPECT_EQ(code.find(0x2000), "second");
}

TEST_F(GeneratedCodeTest, SkipsWhatIsNoEntry) {
  append("perf-7.map",
         "\xEF\xBB\xBF"
         "1000 10 marked\r\n\nnonsense\n2000 10\n3000 zz name\nffffffffffffff00 200 wraps\n" +
             std::string(100'000, 'x') + "\n4000\t10\tlast \n");
  GeneratedCode code = watch();
  EXPECT_EQ(code.find(0x1000), "marked");
  EXPECT_EQ(code.find(0x4000), "last");
  for (uint64_t address : {0x2000UL, 0x3000UL, 0xffffffffffffff00}) EXPECT_EQ(code.find(address), std::nullopt);
}

TEST_F(GeneratedCodeTest, RecoversTheEntryAfterAGarbledOne) {
  append("perf-7.map", "\x93Lk\x18 2 void [A] B::Größe()[QuickJitt0x1000 c4 void [A] B::Next()\n");
  EXPECT_EQ(watch().find(0x1000), "void [A] B::Next()");
}

TEST_F(GeneratedCodeTest, ReadsADumpCutAnywhere) {
  std::string dump = packed(0x4A695444U, 1U, 40U) + std::string(28, '\0') + code_load(0x1000, 16, "Größe") +
                     packed(2U, 24U, uint64_t{0}, uint64_t{0}) + code_load(0x100000, 200'000, "large") +
                     code_load(0x2000, 16, "last");
  GeneratedCode code = watch();
  for (size_t done = 0, piece = 1; done < dump.size(); done += piece, piece += 7) {
    append("jit-7.dump", std::string_view(dump).substr(done, piece));
    EXPECT_EQ(code.find(0x1000).value_or("Größe"), "Größe");
  }
  EXPECT_EQ(code.find(0x1000), "Größe");
  EXPECT_EQ(code.find(0x100000 + 199'999), "large");
  EXPECT_EQ(code.find(0x2000), "last");
}

TEST_F(GeneratedCodeTest, IgnoresTheMapOfAnEarlierOwnerOfThePid) {
  append("perf-7.map", "1000 10 stale\n");
  fs::last_write_time(folder / "perf-7.map", fs::file_time_type::clock::now() - std::chrono::minutes(1));
  EXPECT_EQ(watch().find(0x1000), std::nullopt);
}

TEST_F(GeneratedCodeTest, RemovesOnlyItsOwnFolder) {
  append("perf-7.map", "1000 10 first\n");
  EXPECT_EQ(watch().find(0x1000), "first");
  EXPECT_TRUE(fs::exists(folder / "perf-7.map"));

  std::ofstream writer(folder / "perf-7.map", std::ios::app);
  GeneratedCode code = watch(true);
  code.look_for_files();
  EXPECT_FALSE(fs::exists(folder));
  writer << "2000 10 later" << std::endl;
  EXPECT_EQ(code.find(0x2000), "later");
}

TEST(CodeMap, AgreesWithAnArray) {
  std::mt19937 random(1);
  CodeMap code;
  std::vector<std::string> names(300);
  for (int step = 0; step < 500; ++step) {
    size_t start = random() % 270;
    size_t size = 1 + random() % 20;
    for (size_t at = start; at < start + size; ++at) std::ranges::replace(names, std::string(names[at]), std::string());
    std::fill_n(&names[start], size, std::to_string(step));
    code.add(start, size, std::to_string(step));
    for (size_t at = 0; at < names.size(); ++at) ASSERT_EQ(code.find(at) ? *code.find(at) : "", names[at]);
  }
}

}  // namespace
}  // namespace tracelens::jit
