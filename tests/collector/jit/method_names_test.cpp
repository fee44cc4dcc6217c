#include "collector/symbols/dotnet/method_names.h"

#include <gtest/gtest.h>

#include "collector/symbols/jit/script_names.h"

namespace tracelens::jit::dotnet {
namespace {

TEST(SourceName, ReadsAsTheAuthorWroteIt) {
  const char* const cases[][3] = {
      {"Shop.Cart", "Add", "Shop.Cart.Add"},
      {"Shop.Cart", ".ctor", "Shop.Cart..ctor"},
      {"Interop+Sys", "GetPid", "Interop.Sys.GetPid"},
      {"Shop.Cache`1+Entry[System.Nullable`1[System.Int32][]]", "Fill", "Shop.Cache.Entry.Fill"},
      {"Shop.Cart+<SaveAsync>d__12", "MoveNext", "Shop.Cart.SaveAsync"},
      {"Shop.Cart+<SaveAsync>d__12`1[Shop.Cart+<>c]", "MoveNext", "Shop.Cart.SaveAsync"},
      {"Shop.Cart+<Items>d__3", "System.IDisposable.Dispose", "Shop.Cart.Items.System.IDisposable.Dispose"},
      {"Shop.Cart+<Shop-IStore<System-Byte[]>-Load>d__3", "MoveNext", "Shop.Cart.Shop.IStore<System.Byte[]>.Load"},
      {"Shop.Cart+<>c", "<Add>b__4_1", "Shop.Cart.Add.{lambda#1}"},
      {"Shop.Cart+<>c__DisplayClass4_0", "<Add>b__0", "Shop.Cart.Add.{lambda#0}"},
      {"Shop.Cart", "<Add>g__Check|4_2", "Shop.Cart.Add.Check"},
      {"Program", "<Main>$", "Program.Main"},
      {"Program+<<Main>$>d__0", "MoveNext", "Program.Main"},
      {"Program+<>c+<<<Main>$>b__0_0>d", "MoveNext", "Program.Main.{lambda#0}"},
      {"<PrivateImplementationDetails>", "Hash", "<PrivateImplementationDetails>.Hash"},
      {"<>f__AnonymousType0`1[System.Int32]", "ToString", "<>f__AnonymousType0.ToString"},
      {"Shop.Cart", "<<<", "Shop.Cart.<<<"},
  };
  for (const auto& [type, method, expected] : cases) EXPECT_EQ(source_name(type, method), expected);
}

TEST(CompiledMethod, TiersReadTheSame) {
  for (const char* tier : {"", "[QuickJitted]", "[OptimizedTier1OSR]"}) {
    CompiledMethod method = parse_compiled_method(
        std::string("instance class [System.Runtime]System.Type[] [My Shop] Shop.Cart::Add(string[],int32)") + tier);
    EXPECT_EQ(method.function, "Shop.Cart.Add");
    EXPECT_EQ(method.assembly, "My Shop");
    EXPECT_FALSE(method.is_stub);
  }
}

TEST(CompiledMethod, KeepsATupleInAName) {
  EXPECT_EQ(parse_compiled_method("void [A] B::I<(int,int)>.Run(int32)[Optimized]").function, "B.I<(int,int)>.Run");
}

TEST(CompiledMethod, KeepsWhatFSharpAllowsInAName) {
  const char* const cases[][2] = {
      {"int64 [A] B::add (two) items(int32)[QuickJitted]", "B.add (two) items"},
      {"int64 [A] B::a < b [x] c::d(int32)[QuickJitted]", "B.a < b [x] c::d"},
      {"void [A] B+Odd (type):::-)(method void *(int32),int32[0...,0...])", "B.Odd (type).:-)"},
      {"void [A] B::Cut(int32,cla", "B.Cut"},
  };
  for (const auto& [entry, expected] : cases) EXPECT_EQ(parse_compiled_method(entry).function, expected);
}

TEST(CompiledMethod, KnowsStubs) {
  CompiledMethod marshalling = parse_compiled_method("native int [Shop] dynamicClass::IL_STUB_PInvoke(uint8[])");
  EXPECT_EQ(marshalling.function, "IL_STUB_PInvoke");
  EXPECT_TRUE(marshalling.is_stub);
  CompiledMethod bare = parse_compiled_method("stub Link<UnboxingStub>");
  EXPECT_EQ(bare.function, "stub Link<UnboxingStub>");
  EXPECT_TRUE(bare.is_stub);
}

TEST(ScriptSymbol, SplitsTheEntriesOfV8) {
  symbols::Symbol getter = script_symbol("JS:*get size /my app/page.js:12:3");
  EXPECT_EQ(getter.function, "get size");
  EXPECT_EQ(getter.file, "/my app/page.js");
  EXPECT_EQ(getter.origin, profile::Origin::application);
  EXPECT_EQ(script_symbol("LazyCompile:~ /a/node_modules/b.js:1").function, "(anonymous)");
  EXPECT_EQ(script_symbol("LazyCompile:~ /a/node_modules/b.js:1").origin, profile::Origin::library);
  EXPECT_EQ(script_symbol("JS:*'add /app/cart.js:3:1").function, "add");
  EXPECT_EQ(script_symbol("JS:^alloc node:buffer:388:30").origin, profile::Origin::runtime);
  EXPECT_EQ(script_symbol("py::render:/app/page.py").function, "py::render:/app/page.py");
}

}  // namespace
}  // namespace tracelens::jit::dotnet
