#include "collector/profile/wrappers.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "collector/profile/function_names.h"

namespace tracelens::profile {
namespace {

template <size_t N>
constexpr auto word_list(const std::string_view (&words)[N]) {
  return std::to_array(words);
}

// Families of functions that are all parts of one allocator.
constexpr auto kAllocatorFamilies = word_list({"operator new",
                                               "__rust_alloc",
                                               "__rust_realloc",
                                               "__rustc::__rust_alloc",
                                               "__rustc::__rust_realloc",
                                               "alloc::alloc::",
                                               "alloc::raw_vec::",
                                               "MemoryContextAlloc",
                                               "MemoryContextStrdup",
                                               "AllocSetAlloc",
                                               "AllocSetRealloc",
                                               "PyMem_",
                                               "_PyMem_",
                                               "sqlite3DbMalloc",
                                               "sqlite3DbRealloc",
                                               "dbMallocRaw",
                                               "g_slice_alloc",
                                               "ggc_internal_",
                                               "_obstack_",
                                               "luaM_",
                                               "_talloc",
                                               "llvm::allocate_buffer",
                                               "llvm::BumpPtrAllocatorImpl",
                                               "llvm::SmallVectorBase",
                                               "std::pmr::memory_resource::allocate"});

constexpr auto kAllocatorVerbs = word_list({"malloc", "calloc", "realloc", "reallocarray", "mallocz", "memalign",
                                            "strdup", "strndup", "memdup", "zalloc", "palloc", "pnalloc", "pcalloc",
                                            "repalloc", "xalloc", "talloc", "xmallocarray", "xrecallocarray"});
// Letters in front of a verb: xmalloc, ztrycalloc, pstrdup.
constexpr auto kVerbPrefixes = word_list({"", "x", "xn", "xi", "z", "ztry", "try", "e", "p", "pn", "k", "s", "my"});
// Words that may follow it: zmalloc_usable, g_malloc0_n.
constexpr auto kVerbSuffixes =
    word_list({"n",        "usable", "internal", "impl",   "wrapper", "array", "aligned", "align",
               "extended", "zero",   "zeroed",   "or",     "die",     "fail",  "abort",   "checked",
               "safe",     "nofail", "nothrow",  "gently", "huge",    "raw",   "size"});
// The first words under which libraries export their wrappers: g_malloc, CRYPTO_zalloc, sqlite3Malloc.
constexpr auto kAllocatorLibraries = word_list({"g", "av", "crypto", "openssl", "sqlite", "py", "ruby", "ngx", "apr",
                                                "pg", "xml", "uv", "perl", "curl", "sdl", "zend", "js", "git", "rtl"});
// These make a plain "alloc" an allocator's: pool_alloc, Arena::Allocate.
constexpr auto kAllocatorNouns =
    word_list({"pool", "arena", "mem", "memory", "heap", "slab", "zone", "allocator", "safe", "checked", "aligned"});
// These make a name say what the function does with an allocator: test_malloc, grow_by_realloc.
constexpr auto kNoWrapperWords = word_list(
    {"test",    "tests", "bench", "check",  "leak", "leaky", "lose", "use",  "uses", "with",  "by",   "via", "from",
     "through", "using", "after", "before", "and",  "in",    "run",  "grow", "call", "calls", "many", "loop"});

bool is_among(const auto& list, std::string_view word) { return std::ranges::find(list, word) != list.end(); }

// "sqlite3MemMalloc" has the words sqlite, mem and malloc.
std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  char previous = 0;
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  for (const char letter : name) {
    const bool goes_on = is_upper(previous) || (is_lower(previous) && is_lower(letter));
    previous = letter;
    if (!is_lower(letter) && !is_upper(letter)) continue;
    if (!goes_on) words.emplace_back();
    words.back() += is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return words;
}

bool is_allocator_verb(std::string_view word) {
  return std::ranges::any_of(kAllocatorVerbs, [&](std::string_view verb) {
    return word.ends_with(verb) && is_among(kVerbPrefixes, word.substr(0, word.size() - verb.size()));
  });
}

// Most names fail this, which is much quicker than splitting them.
bool mentions_allocating(std::string_view name) {
  return std::ranges::any_of(word_list({"lloc", "dup", "Dup", "emalign"}),
                             [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

Wrapping wrapping_of(std::string_view function) {
  if (starts_with_any(function, kAllocatorFamilies)) return Wrapping::certain;
  if (function.starts_with("std::") || !mentions_allocating(function) || is_unnamed(function)) return Wrapping::no;
  if (function.find("GlobalAlloc>::") != std::string_view::npos) return Wrapping::certain;

  // Without template arguments, and without the suffix of a compiler's clone: xmalloc.part.0, xmalloc [clone .cold].
  std::string name = short_name(function);
  for (const std::string_view suffix : {" [clone", ".part.", ".constprop.", ".isra.", ".cold", ".lto_priv."}) {
    name.resize(std::min(name.size(), name.find(suffix)));
  }
  std::vector<std::string> words = words_of_name(name);
  while (!words.empty() && is_among(kVerbSuffixes, words.back())) words.pop_back();
  if (words.empty() || std::ranges::any_of(words, [](auto& word) { return is_among(kNoWrapperWords, word); })) {
    return Wrapping::no;
  }
  if (is_allocator_verb(words.back())) {
    return words.size() == 1 || is_among(kAllocatorLibraries, words.front()) ? Wrapping::certain : Wrapping::likely;
  }
  const bool is_plain_alloc = words.back() == "alloc" || words.back() == "allocate";
  return is_plain_alloc && words.size() > 1 && is_among(kAllocatorNouns, words[words.size() - 2]) ? Wrapping::likely
                                                                                                  : Wrapping::no;
}

}  // namespace tracelens::profile
