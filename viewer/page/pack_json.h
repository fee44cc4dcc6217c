#pragma once

#include <string>
#include <string_view>

namespace tracelens::page {

// Makes compact JSON small, quick to parse and safe inside a <script> element. viewer/web/src/profile/packed.ts
// is the reader.
//
// Each '<' is escaped. Each long array of counts becomes {"length":N,"packed":"..."}, in which a number is base-32
// digits, lowest first, written in the base64url alphabet with 32 added to all but the last. '*' and a number
// repeat the previous value that many times.
std::string pack_json(std::string_view json);

}  // namespace tracelens::page
