#include "collector/profile/output_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "base/error.h"
#include "collector/profile/read.h"

namespace tracelens {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Output : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "output-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = fs::canonical(name);
    path = folder / "out.json";
  }
  void TearDown() override { fs::remove_all(folder); }

  std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
    return names;
  }

  static std::string contents(const std::string& file) {
    std::ifstream stream(file);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  static std::string host_in(const std::string& file) { return profile::read_profile(file).host; }

  fs::path folder;
  std::string path;
};

TEST_F(Output, DefaultNameNeverReplaces) {
  for (const char* run : {"first", "second", "third"}) OutputFile::claim_default(folder, "/bin/app", 1).replace({run});
  EXPECT_THAT(files(), ElementsAre("tracelens.app.1.2.json", "tracelens.app.1.3.json", "tracelens.app.1.json"));
  EXPECT_EQ(host_in(folder / "tracelens.app.1.json"), "first");
}

TEST_F(Output, ASupersededProfileLeavesTheEarlierOne) {
  OutputFile output = OutputFile::claim(path, 1);
  output.replace({"first"});
  int pieces = 0;
  output.replace({.host = "second", .notices = {1000, {"other", std::string(1000, 'x')}}},
                 [&] { return ++pieces > 1; });
  EXPECT_THAT(files(), ElementsAre("out.json"));
  EXPECT_EQ(host_in(path), "first");
  output.replace({"third"}, [] { return false; });
  EXPECT_EQ(host_in(path), "third");
}

TEST_F(Output, ClaimLeavesAFileAsItIsUntilReplaced) {
  std::ofstream(path) << "precious";
  OutputFile::claim(path, 1);
  EXPECT_EQ(contents(path), "precious");
  OutputFile::claim(path, 1).replace({"new"});
  EXPECT_EQ(host_in(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0600));
  EXPECT_THAT(files(), ElementsAre("out.json"));
}

TEST_F(Output, ClaimShowsAnIncompleteProfileAndTakesItBack) {
  {
    const OutputFile output = OutputFile::claim(path, 1);
    EXPECT_FALSE(profile::read_profile(path).complete);
  }
  EXPECT_THAT(files(), ElementsAre());
}

TEST_F(Output, SparesTheFileOfAnOwnerThatKeepsReplacingIt) {
  OutputFile owner = OutputFile::claim(path, 1);
  std::atomic<bool> done = false;
  std::thread checkpoints([&] {
    for (; !done; std::this_thread::sleep_for(std::chrono::microseconds(200))) owner.replace({"owner"});
  });
  OutputFile second = OutputFile::claim(path, 2);
  done = true;
  checkpoints.join();
  second.replace({"second"});
  EXPECT_EQ(second.path(), folder / "out.2.json");
  EXPECT_THAT(second.warning(), HasSubstr("out.2.json"));
  EXPECT_EQ(host_in(path), "owner");
}

TEST_F(Output, WaitsForAnOwnerThatIsLeaving) {
  std::optional<OutputFile> owner(OutputFile::claim(path, 1));
  owner->replace({});
  std::thread leaving([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    owner.reset();
  });
  const OutputFile next = OutputFile::claim(path, 2);
  leaving.join();
  EXPECT_EQ(next.path(), path);
  EXPECT_EQ(next.warning(), "");
}

TEST_F(Output, ExpandsThePattern) {
  EXPECT_THAT(expand_output_pattern("%p-%t-100%%-%x%", 42), testing::MatchesRegex("42-[0-9]{8}T[0-9]{6}Z-100%-%x%"));
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  EXPECT_EQ(expand_output_pattern("%h", 1), host.data());
}

TEST_F(Output, WritesThroughLinksEvenIfTheyDangle) {
  fs::create_symlink("hop", path);
  fs::create_symlink("target", folder / "hop");
  for (const char* run : {"first", "second"}) {
    OutputFile::claim(path, 1).replace({run});
    EXPECT_TRUE(fs::is_symlink(path));
    EXPECT_EQ(host_in(folder / "target"), run);
  }
}

TEST_F(Output, WritesIntoAFifo) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  OutputFile output = OutputFile::claim(path, 1);
  EXPECT_TRUE(output.is_stream());
  std::string received;
  std::thread reader([&] { received = contents(path); });
  output.replace({"piped"});
  reader.join();
  EXPECT_EQ(profile::parse_profile(received, "fifo").host, "piped");
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(Output, AppendsToAFileThatTheShellOpened) {
  std::ofstream(path) << "log\n";
  const Descriptor log(open(path.c_str(), O_WRONLY | O_APPEND));
  write_file("/dev/fd/" + std::to_string(log.get()), [](const Sink& sink) { sink("more\n"); });
  EXPECT_EQ(contents(path), "log\nmore\n");
}

TEST_F(Output, RefusesAtOnceWhatCannotBeWritten) {
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT([&] { OutputFile::claim(folder / "no/out.json", 1); },
              ThrowsMessage<UserError>(HasSubstr("no such folder")));
  EXPECT_THAT([&] { OutputFile::claim(folder, 1); }, ThrowsMessage<UserError>(HasSubstr("is a folder")));
  EXPECT_THROW(OutputFile::claim(folder / "loop", 1), UserError);
  EXPECT_THROW(OutputFile::claim_default(folder / "no", "app", 1), UserError);
}

TEST_F(Output, AWriteThatFailsHalfwayKeepsTheEarlierProfile) {
  OutputFile output = OutputFile::claim(path, 1);
  output.replace({"earlier"});
  const auto write_too_much = [&] {
    const rlimit limit{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      output.replace({std::string(1 << 20, 'x')});
    } catch (const UserError&) {
      _exit(3);
    }
  };
  EXPECT_EXIT(write_too_much(), testing::ExitedWithCode(3), "");
  EXPECT_EQ(host_in(path), "earlier");
  EXPECT_THAT(files(), ElementsAre("out.json"));
}

TEST_F(Output, AKillHalfwayLeavesNothingBehind) {
  std::ofstream(path) << "precious";
  const auto die_writing = [](const Sink& sink) {
    sink(std::string(1 << 20, 'x'));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_file(path, die_writing), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents(path), "precious");
  EXPECT_THAT(files(), ElementsAre("out.json"));
}

}  // namespace
}  // namespace tracelens
