#include "collector/symbols/python/scopes.h"

#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "collector/symbols/python/line_table.h"

namespace tracelens::symbols::python {
namespace {

constexpr char kSource[] = R"py(class Shop:
    '''Is not
def hidden(): \''' '''
    @decorate(
lambda: 0)
    async def serve(self, a=")",
  b=None):
# A comment at the margin.
        def inner():
            return [x for x in \
range(3)]
        return lambda: 1

def classy(): pass
after = lambda: 2
)py";

void expect_names(const std::string& source) {
  const Scopes scopes(source);
  EXPECT_EQ(scopes.qualify("Shop", 1), "Shop");
  EXPECT_EQ(scopes.qualify("serve", 4), "Shop.serve");
  EXPECT_EQ(scopes.qualify("<lambda>", 5), "Shop.<lambda>");
  EXPECT_EQ(scopes.qualify("inner", 9), "Shop.serve.<locals>.inner");
  EXPECT_EQ(scopes.qualify("<listcomp>", 10), "Shop.serve.<locals>.inner.<locals>.<listcomp>");
  EXPECT_EQ(scopes.qualify("<lambda>", 12), "Shop.serve.<locals>.<lambda>");
  EXPECT_EQ(scopes.qualify("classy", 14), "classy");
  EXPECT_EQ(scopes.qualify("<lambda>", 15), "<lambda>");
  EXPECT_EQ(scopes.qualify("<module>", 1), "<module>");
}

TEST(PythonScopes, QualifyNamesAsPythonDoes) {
  expect_names(kSource);
  expect_names("\xef\xbb\xbf" + std::regex_replace(kSource, std::regex("\n"), "\r\n"));
  expect_names(std::regex_replace(kSource, std::regex("    "), "\t"));
}

TEST(PythonScopes, LeaveANameThatTheFileNoLongerHasThere) {
  EXPECT_EQ(Scopes(kSource).qualify("serve", 9), "serve");
  EXPECT_EQ(Scopes("").qualify("serve", 4), "serve");
}

TEST(PythonScopes, AndLineTablesTakeAnyBytes) {
  constexpr std::string_view kPieces[] = {"def f(", "class ", ")",  "'", "\"\"\"", "\\",
                                          "\n",     "\r\n",   "  ", "#", "@",      "\xf7"};
  std::mt19937 chance(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int count = round % 40; count > 0; --count) text += kPieces[chance() % std::size(kPieces)];
    EXPECT_TRUE(Scopes(text).qualify("f", round % 5).ends_with('f'));
    LineTable table(10 + round % 2, 1);
    table.append(text);
    EXPECT_EQ(table.line_of(100'000), 0U);
  }
}

}  // namespace
}  // namespace tracelens::symbols::python
