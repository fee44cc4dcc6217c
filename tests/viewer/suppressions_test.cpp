#include "viewer/check/suppressions.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

namespace tracelens::viewer {
namespace {

TEST(Suppressions, MatchAsTheShellsPatternsDo) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(1 + random() % 6, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 20'000; ++i) {
    const std::string text = word("ab");
    std::string pattern = word("ab*");
    std::string glob = pattern;
    random() % 2 == 0 ? pattern.insert(0, 1, '^') : glob.insert(0, 1, '*');
    random() % 2 == 0 ? pattern.push_back('$') : glob.push_back('*');
    ASSERT_EQ(suppression_matches(pattern, text), fnmatch(glob.c_str(), text.c_str(), 0) == 0)
        << pattern << " " << text;
  }
}

}  // namespace
}  // namespace tracelens::viewer
