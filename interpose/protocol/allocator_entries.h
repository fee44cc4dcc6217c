// The public functions of jemalloc, tcmalloc and mimalloc that libc does not have, and what each does.
#pragma once

#include <iterator>

#include "interpose/protocol/functions.h"

namespace tracelens::allocator_entries {

enum class Shape : uint8_t {
  allocates,
  allocates_into,  // Like posix_memalign.
  copies_text,     // Like strdup.
  copies_wide_text,
  copies_text_into,
  // These act on a block.
  frees,
  moves,
  moves_or_frees,     // Like reallocf.
  moves_in_variable,  // Like reallocarr.
  resizes,            // Like xallocx.
  // These are not recorded themselves.
  tells_size,
  keeps_records,  // What it allocates and frees is the allocator's own.
  destroys_heap,
  controls,            // Like mallctl.
  controls_by_number,  // Like mallctlbymib.
  not_hooked,
};

struct Entry {
  const char* name;
  // p: the block, c: a count, n: a size, a: an alignment to record, u: where the usable size goes, '.': any other.
  const char* arguments;
  protocol::Function function;  // The name that the call is recorded under.
  Shape shape;
  const char* twin = "";  // For one that throws: an entry that takes the same arguments, and returns null instead.

  // Another entry that its hook calls, or null.
  constexpr const char* helper() const {
    if (shape == Shape::controls_by_number) return "mallctlnametomib";
    return shape == Shape::destroys_heap ? "mi_heap_visit_blocks" : twin[0] != '\0' ? twin : nullptr;
  }
};

using enum Shape;
using enum protocol::Function;

// clang-format off
// Those of libc. They are needed only for an allocator that is linked into a module, as preloading catches the others.
inline constexpr Entry kStandardEntries[] = {
    {"malloc",                              "n",      malloc,          allocates},
    {"calloc",                              "cn",     calloc,          allocates},
    {"realloc",                             "pn",     realloc,         moves},
    {"reallocarray",                        "pcn",    reallocarray,    moves},
    {"posix_memalign",                      ".an",    posix_memalign,  allocates_into},
    {"aligned_alloc",                       "an",     aligned_alloc,   allocates},
    {"memalign",                            "an",     memalign,        allocates},
    {"valloc",                              "n",      valloc,          allocates},
    {"pvalloc",                             "n",      pvalloc,         allocates},
    {"free",                                "p",      free,            frees},
    {"free_sized",                          "p.",     free_sized,      frees},
    {"free_aligned_sized",                  "p..",    free_aligned_sized,frees},
    {"malloc_usable_size",                  "..",     malloc,          tells_size},
};

inline constexpr Entry kEntries[] = {
    // C++
    {"_ZnwmRKSt9nothrow_t",                 "n.",     operator_new,    allocates},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t",  "n..",    operator_new,    allocates},
    {"_Znwm",                               "n",      operator_new,    allocates, "_ZnwmRKSt9nothrow_t"},
    {"_ZnwmSt11align_val_t",                "n.",     operator_new,    allocates, "_ZnwmSt11align_val_tRKSt9nothrow_t"},
    {"_ZnamRKSt9nothrow_t",                 "n.",     operator_new,    allocates},
    {"_ZnamSt11align_val_tRKSt9nothrow_t",  "n..",    operator_new,    allocates},
    {"_Znam",                               "n",      operator_new,    allocates, "_ZnamRKSt9nothrow_t"},
    {"_ZnamSt11align_val_t",                "n.",     operator_new,    allocates, "_ZnamSt11align_val_tRKSt9nothrow_t"},
    {"_ZdlPv",                              "p",      operator_delete, frees},
    {"_ZdlPvm",                             "p.",     operator_delete, frees},
    {"_ZdlPvRKSt9nothrow_t",                "p.",     operator_delete, frees},
    {"_ZdlPvSt11align_val_t",               "p.",     operator_delete, frees},
    {"_ZdlPvmSt11align_val_t",              "p..",    operator_delete, frees},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", "p..",    operator_delete, frees},
    {"_ZdaPv",                              "p",      operator_delete, frees},
    {"_ZdaPvm",                             "p.",     operator_delete, frees},
    {"_ZdaPvRKSt9nothrow_t",                "p.",     operator_delete, frees},
    {"_ZdaPvSt11align_val_t",               "p.",     operator_delete, frees},
    {"_ZdaPvmSt11align_val_t",              "p..",    operator_delete, frees},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", "p..",    operator_delete, frees},

    // Other systems' names, and glibc's second names
    {"__libc_malloc",                       "n",      malloc,          allocates},
    {"__libc_calloc",                       "cn",     calloc,          allocates},
    {"__libc_realloc",                      "pn",     realloc,         moves},
    {"__libc_memalign",                     "an",     memalign,        allocates},
    {"__libc_valloc",                       "n",      valloc,          allocates},
    {"__libc_pvalloc",                      "n",      pvalloc,         allocates},
    {"__libc_free",                         "p",      free,            frees},
    {"__libc_cfree",                        "p",      free,            frees},
    {"__posix_memalign",                    ".an",    posix_memalign,  allocates_into},
    {"_aligned_malloc",                     "na",     aligned_alloc,   allocates},
    {"reallocf",                            "pn",     realloc,         moves_or_frees},
    {"reallocarr",                          "pcn",    realloc,         moves_in_variable},
    {"strdup",                              ".",      malloc,          copies_text},
    {"strndup",                             "..",     malloc,          copies_text},
    {"cfree",                               "p",      free,            frees},
    {"vfree",                               "p",      free,            frees},
    {"malloc_size",                         "..",     malloc,          tells_size},
    {"malloc_good_size",                    "..",     malloc,          tells_size},

    // jemalloc
    {"mallocx",                             "n.",     mallocx,         allocates},
    {"rallocx",                             "pn.",    rallocx,         moves},
    {"xallocx",                             "pn..",   xallocx,         resizes},
    {"dallocx",                             "p.",     dallocx,         frees},
    {"sdallocx",                            "p..",    dallocx,         frees},
    {"malloc_with_usize",                   "nu",     malloc,          allocates},  // These four are in Redis's copy.
    {"calloc_with_usize",                   "cnu",    calloc,          allocates},
    {"realloc_with_usize",                  "pn.u",   realloc,         moves},
    {"free_with_usize",                     "p.",     free,            frees},
    {"mallctl",                             ".....",  free,            controls},
    {"mallctlbymib",                        "......", free,            controls_by_number},
    {"mallctlnametomib",                    "...",    free,            not_hooked},
    {"sallocx",                             "..",     malloc,          tells_size},
    {"nallocx",                             "..",     malloc,          tells_size},

    // tcmalloc
    {"tc_malloc",                           "n",      malloc,          allocates},
    {"tc_calloc",                           "cn",     calloc,          allocates},
    {"tc_realloc",                          "pn",     realloc,         moves},
    {"tc_memalign",                         "an",     memalign,        allocates},
    {"tc_valloc",                           "n",      valloc,          allocates},
    {"tc_pvalloc",                          "n",      pvalloc,         allocates},
    {"tc_free",                             "p",      free,            frees},
    {"tc_cfree",                            "p",      free,            frees},
    {"tc_malloc_skip_new_handler",          "n",      malloc,          allocates},
    {"tc_posix_memalign",                   ".an",    posix_memalign,  allocates_into},
    {"tc_free_sized",                       "p.",     free,            frees},
    {"tc_free_aligned_sized",               "p..",    free,            frees},
    {"tc_malloc_size",                      "..",     malloc,          tells_size},
    {"tc_nallocx",                          "..",     malloc,          tells_size},
    {"MallocExtension_GetAllocatedSize",    "..",     malloc,          tells_size},
    {"tc_new_nothrow",                      "n.",     operator_new,    allocates},
    {"tc_new_aligned_nothrow",              "n..",    operator_new,    allocates},
    {"tc_new",                              "n",      operator_new,    allocates, "tc_new_nothrow"},
    {"tc_new_aligned",                      "n.",     operator_new,    allocates, "tc_new_aligned_nothrow"},
    {"tc_delete",                           "p",      operator_delete, frees},
    {"tc_delete_sized",                     "p.",     operator_delete, frees},
    {"tc_delete_nothrow",                   "p.",     operator_delete, frees},
    {"tc_delete_aligned",                   "p.",     operator_delete, frees},
    {"tc_delete_sized_aligned",             "p..",    operator_delete, frees},
    {"tc_delete_aligned_nothrow",           "p..",    operator_delete, frees},
    {"tc_newarray_nothrow",                 "n.",     operator_new,    allocates},
    {"tc_newarray_aligned_nothrow",         "n..",    operator_new,    allocates},
    {"tc_newarray",                         "n",      operator_new,    allocates, "tc_newarray_nothrow"},
    {"tc_newarray_aligned",                 "n.",     operator_new,    allocates, "tc_newarray_aligned_nothrow"},
    {"tc_deletearray",                      "p",      operator_delete, frees},
    {"tc_deletearray_sized",                "p.",     operator_delete, frees},
    {"tc_deletearray_nothrow",              "p.",     operator_delete, frees},
    {"tc_deletearray_aligned",              "p.",     operator_delete, frees},
    {"tc_deletearray_sized_aligned",        "p..",    operator_delete, frees},
    {"tc_deletearray_aligned_nothrow",      "p..",    operator_delete, frees},

    // mimalloc
    {"mi_malloc",                           "n",      malloc,          allocates},
    {"mi_malloc_small",                     "n",      malloc,          allocates},
    {"mi_mallocn",                          "cn",     malloc,          allocates},
    {"mi_zalloc",                           "n",      calloc,          allocates},
    {"mi_zalloc_small",                     "n",      calloc,          allocates},
    {"mi_calloc",                           "cn",     calloc,          allocates},
    {"mi_realloc",                          "pn",     realloc,         moves},
    {"mi_rezalloc",                         "pn",     realloc,         moves},
    {"mi_reallocn",                         "pcn",    realloc,         moves},
    {"mi_recalloc",                         "pcn",    realloc,         moves},
    {"mi_reallocf",                         "pn",     realloc,         moves_or_frees},
    {"mi_strdup",                           ".",      malloc,          copies_text},
    {"mi_strndup",                          "..",     malloc,          copies_text},
    {"mi_realpath",                         ".p",     malloc,          copies_text},
    {"mi_malloc_aligned",                   "na",     aligned_alloc,   allocates},
    {"mi_zalloc_aligned",                   "n.",     calloc,          allocates},
    {"mi_calloc_aligned",                   "cn.",    calloc,          allocates},
    {"mi_realloc_aligned",                  "pn.",    realloc,         moves},
    {"mi_rezalloc_aligned",                 "pn.",    realloc,         moves},
    {"mi_recalloc_aligned",                 "pcn.",   realloc,         moves},
    {"mi_malloc_aligned_at",                "na.",    aligned_alloc,   allocates},
    {"mi_zalloc_aligned_at",                "n..",    calloc,          allocates},
    {"mi_calloc_aligned_at",                "cn..",   calloc,          allocates},
    {"mi_realloc_aligned_at",               "pn..",   realloc,         moves},
    {"mi_rezalloc_aligned_at",              "pn..",   realloc,         moves},
    {"mi_recalloc_aligned_at",              "pcn..",  realloc,         moves},
    {"mi_heap_malloc",                      ".n",     malloc,          allocates},
    {"mi_heap_malloc_small",                ".n",     malloc,          allocates},
    {"mi_heap_mallocn",                     ".cn",    malloc,          allocates},
    {"mi_heap_zalloc",                      ".n",     calloc,          allocates},
    {"mi_heap_zalloc_small",                ".n",     calloc,          allocates},
    {"mi_heap_calloc",                      ".cn",    calloc,          allocates},
    {"mi_heap_realloc",                     ".pn",    realloc,         moves},
    {"mi_heap_rezalloc",                    ".pn",    realloc,         moves},
    {"mi_heap_reallocn",                    ".pcn",   realloc,         moves},
    {"mi_heap_recalloc",                    ".pcn",   realloc,         moves},
    {"mi_heap_reallocf",                    ".pn",    realloc,         moves_or_frees},
    {"mi_heap_strdup",                      "..",     malloc,          copies_text},
    {"mi_heap_strndup",                     "...",    malloc,          copies_text},
    {"mi_heap_realpath",                    "..p",    malloc,          copies_text},
    {"mi_heap_malloc_aligned",              ".na",    aligned_alloc,   allocates},
    {"mi_heap_zalloc_aligned",              ".n.",    calloc,          allocates},
    {"mi_heap_calloc_aligned",              ".cn.",   calloc,          allocates},
    {"mi_heap_realloc_aligned",             ".pn.",   realloc,         moves},
    {"mi_heap_rezalloc_aligned",            ".pn.",   realloc,         moves},
    {"mi_heap_recalloc_aligned",            ".pcn.",  realloc,         moves},
    {"mi_heap_malloc_aligned_at",           ".na.",   aligned_alloc,   allocates},
    {"mi_heap_zalloc_aligned_at",           ".n..",   calloc,          allocates},
    {"mi_heap_calloc_aligned_at",           ".cn..",  calloc,          allocates},
    {"mi_heap_realloc_aligned_at",          ".pn..",  realloc,         moves},
    {"mi_heap_rezalloc_aligned_at",         ".pn..",  realloc,         moves},
    {"mi_heap_recalloc_aligned_at",         ".pcn..", realloc,         moves},
    {"mi_theap_malloc",                     ".n",     malloc,          allocates},
    {"mi_theap_malloc_small",               ".n",     malloc,          allocates},
    {"mi_theap_zalloc",                     ".n",     calloc,          allocates},
    {"mi_theap_zalloc_small",               ".n",     calloc,          allocates},
    {"mi_theap_calloc",                     ".cn",    calloc,          allocates},
    {"mi_theap_malloc_aligned",             ".na",    aligned_alloc,   allocates},
    {"mi_theap_realloc",                    ".pn",    realloc,         moves},
    {"mi_memalign",                         "an",     memalign,        allocates},
    {"mi_aligned_alloc",                    "an",     aligned_alloc,   allocates},
    {"mi_posix_memalign",                   ".an",    posix_memalign,  allocates_into},
    {"mi_valloc",                           "n",      valloc,          allocates},
    {"mi_pvalloc",                          "n",      pvalloc,         allocates},
    {"mi_expand",                           "pn",     realloc,         moves},
    {"mi__expand",                          "pn",     realloc,         moves},
    {"mi_reallocarray",                     "pcn",    realloc,         moves},
    {"mi_reallocarr",                       "pcn",    realloc,         moves_in_variable},
    {"mi_aligned_recalloc",                 "pcn.",   realloc,         moves},
    {"mi_aligned_offset_recalloc",          "pcn..",  realloc,         moves},
    {"mi_mbsdup",                           ".",      malloc,          copies_text},
    {"mi_wcsdup",                           ".",      malloc,          copies_wide_text},
    {"mi_dupenv_s",                         "...",    malloc,          copies_text_into},
    {"mi_free",                             "p",      free,            frees},
    {"mi_cfree",                            "p",      free,            frees},
    {"mi_free_small",                       "p",      free,            frees},
    {"mi_free_size",                        "p.",     free,            frees},
    {"mi_free_aligned",                     "p.",     free,            frees},
    {"mi_ufree",                            "p.",     free,            frees},
    {"mi_free_size_aligned",                "p..",    free,            frees},
    {"mi_new_nothrow",                      "n",      operator_new,    allocates},
    {"mi_new_aligned_nothrow",              "n.",     operator_new,    allocates},
    {"mi_new",                              "n",      operator_new,    allocates, "mi_new_nothrow"},
    {"mi_new_aligned",                      "n.",     operator_new,    allocates, "mi_new_aligned_nothrow"},
    {"mi_new_n",                            "cn",     operator_new,    allocates, "mi_mallocn"},
    {"mi_heap_alloc_new",                   ".n",     operator_new,    allocates, "mi_heap_malloc"},
    {"mi_heap_alloc_new_n",                 ".cn",    operator_new,    allocates, "mi_heap_mallocn"},
    {"mi_new_realloc",                      "pn",     realloc,         moves, "mi_realloc"},
    {"mi_new_reallocn",                     "pcn",    realloc,         moves, "mi_reallocn"},
    {"mi_umalloc",                          "nu",     malloc,          allocates},
    {"mi_umalloc_small",                    "nu",     malloc,          allocates},
    {"mi_uzalloc_small",                    "nu",     calloc,          allocates},
    {"mi_ucalloc",                          "cnu",    calloc,          allocates},
    {"mi_umalloc_aligned",                  "nau",    aligned_alloc,   allocates},
    {"mi_uzalloc_aligned",                  "n.u",    calloc,          allocates},
    {"mi_urealloc",                         "pn.u",   realloc,         moves},
    {"mi_usable_size",                      "..",     malloc,          tells_size},
    {"mi_good_size",                        "..",     malloc,          tells_size},
    {"mi_malloc_size",                      "..",     malloc,          tells_size},
    {"mi_malloc_good_size",                 "..",     malloc,          tells_size},
    {"mi_malloc_usable_size",               "..",     malloc,          tells_size},
    {"mi_heap_new",                         "...",    malloc,          keeps_records},
    {"mi_heap_new_in_arena",                "...",    malloc,          keeps_records},
    {"mi_heap_new_ex",                      "...",    malloc,          keeps_records},
    {"mi_heap_delete",                      "...",    malloc,          keeps_records},
    {"mi_heap_destroy",                     ".",      free,            destroys_heap},
    {"mi_heap_visit_blocks",                "....",   free,            not_hooked},
};
// clang-format on

// Both tables as one.
inline constexpr size_t kLinkedEntryCount = std::size(kStandardEntries) + std::size(kEntries);
constexpr const Entry& linked_entry(size_t number) {
  return number < std::size(kStandardEntries) ? kStandardEntries[number]
                                              : kEntries[number - std::size(kStandardEntries)];
}

}  // namespace tracelens::allocator_entries
