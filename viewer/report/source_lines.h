#pragma once

#include "viewer/query/source_files.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

// An excerpt with its line numbers and its remark. The line numbered `marked` stands out.
std::vector<Line> source_lines(const SourceExcerpt& excerpt, uint32_t marked);

}  // namespace tracelens::viewer
