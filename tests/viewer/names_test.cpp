#include "viewer/query/names.h"

#include <gtest/gtest.h>

namespace tracelens::viewer {
namespace {

TEST(Names, ShortensCpp) {
  EXPECT_EQ(short_name("std::vector<Item, std::allocator<Item> >::push_back(Item const&)"),
            "std::vector<…>::push_back");
  EXPECT_EQ(short_name("java.util.List.add(java.lang.Object)"), "java.util.List.add");
  EXPECT_EQ(short_name("Pool<int>::size() const"), "Pool<int>::size");
  EXPECT_EQ(short_name("std::__cxx11::basic_string<char, std::char_traits<char> >::_M_create(unsigned long&)"),
            "std::basic_string<…>::_M_create");
  EXPECT_EQ(short_name("app::(anonymous namespace)::name[abi:cxx11](void (*)(int))"), "app::name");
  EXPECT_EQ(short_name("run(int)::{lambda(auto:1)#1}::operator()<int>(int) const"), "run::{lambda#1}::operator()<int>");
  EXPECT_EQ(short_name("pick<(1>2), decltype (a->b), &operator< >(int)"), "pick<…>");
}

TEST(Names, KeepsOperators) {
  EXPECT_EQ(short_name("operator new[](unsigned long)"), "operator new[]");
  EXPECT_EQ(short_name("Log::operator<<(char const*)"), "Log::operator<<");
  EXPECT_EQ(short_name("Ptr<Item>::operator->() const"), "Ptr<Item>::operator->");
  EXPECT_EQ(short_name("operator<(A, A)"), "operator<");
  EXPECT_EQ(short_name("F::operator()(int)"), "F::operator()");
  EXPECT_EQ(short_name("cooperator<a_very_long_argument>(int)"), "cooperator<…>");
}

TEST(Names, LeavesOtherLanguagesAlone) {
  for (const char* name :
       {"Program.<Main>$", "App.Program+<>c.<Run>b__0_0", "<Vec<u8> as Clone>::clone", "main.(*T).f",
        "libc.so.6+0x1234", "[stack cut]", "broken<(", "f(a>b", "Shop.Cart.adds (at most) two", "Shop.grow (a lot)"}) {
    EXPECT_EQ(short_name(name), name);
  }
}

TEST(Names, KnowsAnAddressFromAName) {
  EXPECT_TRUE(is_unnamed("libstdc++.so.6+0x1f"));
  EXPECT_TRUE(is_unnamed("0x7f00"));
  EXPECT_FALSE(is_unnamed("crc_0x1f"));
}

TEST(Names, QuotesACommandForTheShell) {
  EXPECT_EQ(command_line({.command = {"./a", "", "it's $HOME"}}), R"(./a '' 'it'\''s $HOME')");
}

}  // namespace
}  // namespace tracelens::viewer
