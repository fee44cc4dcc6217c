#include "viewer/check/output.h"
#include "viewer/query/leaks.h"
#include "viewer/report/heap_list.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

const char* result_name(Result result) { return kResultNames.at(static_cast<size_t>(result)); }

Json doubt_json(const Doubt& doubt) { return {{"code", doubt.code}, {"text", doubt.text()}}; }

Json excused_json(const ExcusedLeaks& excused) {
  Json suppressions = Json::array();
  for (const SuppressionUse& use : excused.suppressions) {
    suppressions.push_back({{"name", use.name},
                            {"place", use.place},
                            {"matched", use.leaks.blocks > 0},
                            {"blocks", use.leaks.blocks},
                            {"bytes", use.leaks.bytes}});
  }
  Json owners = Json::object();
  for (size_t owner = 0; owner < kOwnerKeys.size(); ++owner) {
    const LeakAmount& leaks = excused.by_owner.at(owner);
    if (leaks.blocks > 0) owners[kOwnerKeys.at(owner)] = {{"blocks", leaks.blocks}, {"bytes", leaks.bytes}};
  }
  return {{"suppressions", suppressions}, {"other_owners", owners}};
}

class VerdictWriter {
 public:
  VerdictWriter(const Query& query, const Listing& listing, JsonWriter& json)
      : query_(query),
        listing_(listing),
        json_(json),
        stacks_(query.profile()),
        sources_(query.profile(), listing.source_folders) {}

  void write(const ProcessVerdict& verdict) {
    const Process& process = query_.process(verdict.process);
    write_members(json_, {{"index", verdict.process},
                          {"pid", process.pid},
                          {"command", process.command},
                          {"result", result_name(verdict.result)},
                          {"is_partly_recorded", process.is_partly_recorded}});
    json_.key("limits").array(verdict.findings,
                              [&](const Finding& finding) { json_.object([&] { write(verdict.process, finding); }); });
  }

 private:
  void write(uint32_t process, const Finding& finding) {
    const Measure& by = finding.limit.measure;
    const bool is_known = finding.result == Result::fail || !finding.doubt;
    // An implied limit does not stand in the way of a pass, but it has not been shown to hold.
    const Result result = !is_known && finding.limit.is_implied ? Result::skipped : finding.result;
    write_members(json_, {{"figure", by.name},
                          {"limit", finding.limit.most},
                          {"result", result_name(result)},
                          {"amount", is_known ? Json(finding.amount) : Json()},
                          {"reason", finding.doubt ? doubt_json(*finding.doubt) : Json()}});
    if (finding.result != Result::fail) return;
    if (by != kBadFrees) return write_heap(process, by);
    write_sites(query_.bad_frees({&process, 1}), [](const BadFreeSite& site) { return Json{{"count", site.count}}; });
  }

  void write_heap(uint32_t position, const Measure& limited) {
    const Query::Processes self(&position, 1);
    const Process& process = query_.process(position);
    const Measure by = blamed_figure(limited);
    const HeapList groups = list_heap(query_, self, query_.heap_groups(self), by, culprit_limit(listing_));
    json_.field("group_count", groups.entries.size() + groups.unlisted);
    json_.key("groups").array(groups.entries, [&](const HeapEntry& group) {
      json_.object(
          [&] { write_group(json_, query_, group, by, leak_detail(process), listing_.source ? &sources_ : nullptr); });
    });

    std::vector<HeapSite> sites = query_.heap_sites(self);
    std::erase_if(sites, [&](const HeapSite& site) { return site.*by.member == 0; });
    std::ranges::stable_sort(sites, std::greater(), [&](const HeapSite& site) { return site.rank(by); });
    write_sites(sites, [&](const HeapSite& site) { return heap_json(site, leak_detail(process)); });
    if (!shows_holders(process, limited)) return;
    write_holder_tree(json_.key("holders"), holder_tree(query_.profile(), process), HolderFigures::sizes);
  }

  void write_sites(const auto& sites, auto figures) {
    json_.field("site_count", sites.size());
    json_.key("sites").array(std::span(sites).first(culprits_shown(listing_, sites.size())), [&](const auto& site) {
      json_.object([&] {
        json_.field("function", query_.profile()[site.function]);
        write_members(json_, figures(site));
        stacks_.write(json_, site.stack);
      });
    });
  }

  const Query& query_;
  const Listing& listing_;
  JsonWriter& json_;
  StackWriter stacks_;
  SourceFiles sources_;
};

}  // namespace

void write_json_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink) {
  Json reasons = Json::array();
  for (const Doubt& doubt : verdict.doubts()) reasons.push_back(doubt_json(doubt));
  JsonWriter json(sink);
  VerdictWriter writer(query, listing, json);
  json.object([&] {
    write_members(json, {{"result", result_name(verdict.result)},
                         {"status", verdict.exit_status()},
                         {"unknown", reasons},
                         {"skipped", std::ranges::count(verdict.processes, Result::skipped, &ProcessVerdict::result)}});
    write_members(json, excused_json(verdict.excused));
    write_members(json, provenance_json(query.profile()));
    json.key("processes").array(verdict.processes, [&](const ProcessVerdict& process) {
      json.object([&] { writer.write(process); });
    });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
