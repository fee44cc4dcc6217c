#include "viewer/page/page_conclusions.h"

#include <map>

#include "collector/profile/groups.h"
#include "viewer/query/churn.h"
#include "viewer/query/holders.h"
#include "viewer/query/leads.h"
#include "viewer/query/owners.h"
#include "viewer/query/source_files.h"
#include "viewer/report/terminal.h"

namespace tracelens::page {
namespace {

void write_owners(JsonWriter& json, const profile::Process& process, const viewer::Owners& owners) {
  if (!owners.has_runtime(process)) return;
  json.field("is_dotnet", owners.is_dotnet(process));
  const auto write_owner = [&](viewer::Owner owner) { json.value(static_cast<int>(owner)); };
  json.key("owner").array(process.heap_sites.stack, [&](profile::StackId stack) { write_owner(owners[stack]); });
  json.key("group_owner").array(process.heap_sites.stack, [&](profile::StackId stack) {
    write_owner(owners.group_owner(stack));
  });
}

// A chain of reallocs can pass through several stacks, so the rule is applied to all the rows of a line together.
void write_small_steps(JsonWriter& json, const profile::Profile& profile, const profile::Process& process,
                       const viewer::Leads& leads) {
  const auto line_of = [&](const profile::Resizes& row) {
    return profile::line_of(profile[leads[process.heap_sites.stack[row.site]]]);
  };
  std::map<decltype(line_of({})), profile::Resizes> sums;
  for (const profile::Resizes& row : process.resizes) sums[line_of(row)] += row;
  json.key("small_steps").array(process.resizes, [&](const profile::Resizes& row) {
    json.value(viewer::grows_in_small_steps(sums[line_of(row)]) ? 1 : 0);
  });
}

struct FileExcerpts {
  std::map<uint32_t, std::string> lines;
  std::string remark;
};

std::vector<bool> frames_with_source(const profile::Profile& profile) {
  const viewer::Leads leads(profile);
  std::vector<bool> is_wanted(profile.frames.size());
  for (const profile::Process& process : profile.processes) {
    for (const profile::StackId stack : process.heap_sites.stack) is_wanted[index(leads[stack])] = true;
    for (const profile::Holder& row : process.holders) is_wanted[index(row.frame)] = true;
    for (const profile::Holder& row : process.gc_holders) is_wanted[index(row.frame)] = true;
  }
  return is_wanted;
}

}  // namespace

void write_page_conclusions(JsonWriter& json, const profile::Profile& profile) {
  const viewer::Owners owners(profile);
  const viewer::Leads leads(profile);
  const auto write_label = [&](const profile::Holder& row) { json.value(viewer::holder_label(row)); };
  json.key("processes").array(profile.processes, [&](const profile::Process& process) {
    json.object([&] {
      write_owners(json, process, owners);
      write_small_steps(json, profile, process, leads);
      json.key("holder_labels").array(process.holders, write_label);
      json.key("gc_holder_labels").array(process.gc_holders, write_label);
    });
  });
}

void write_sources(JsonWriter& json, const profile::Profile& profile, const std::vector<std::string>& folders) {
  constexpr uint32_t kContextLines = 6;
  constexpr size_t kLongestLine = 400;
  viewer::SourceFiles files(profile, folders);
  std::map<profile::StringId, FileExcerpts> by_file;
  const std::vector<bool> is_wanted = frames_with_source(profile);
  for (size_t row = 0; row < is_wanted.size(); ++row) {
    const profile::Frame& frame = profile.frames[row];
    if (!is_wanted[row] || frame.line == 0) continue;
    const viewer::SourceExcerpt excerpt = files.around(frame, kContextLines);
    FileExcerpts& file = by_file[frame.file];
    if (file.remark.empty()) file.remark = excerpt.remark;
    uint32_t number = excerpt.first_line;
    for (const std::string& line : excerpt.lines) file.lines.try_emplace(number++, viewer::abridge(line, kLongestLine));
  }
  json.field("has_sources", true);
  json.key("sources").array(by_file, [&](const auto& entry) {
    const FileExcerpts& file = entry.second;
    json.object([&] {
      json.field("file", profile[entry.first]);
      json.field("remark", file.remark);
      json.key("line").array(file.lines, [&](const auto& line) { json.value(line.first); });
      json.key("text").array(file.lines, [&](const auto& line) { json.value(line.second); });
    });
  });
}

}  // namespace tracelens::page
