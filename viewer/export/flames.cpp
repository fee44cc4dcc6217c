#include "viewer/export/flames.h"

#include "base/error.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {

Flames::Flames(const Profile& profile, const Narrowing& narrowing) : saw_every_block_(saw_every_block(profile)) {
  const Query query(profile, narrowing, Fingerprints::by_function(profile));
  for (const uint32_t process : query.processes()) {
    programs_[program_name(query.process(process))].processes.push_back(process);
    overview_.add(query.process(process), heap_totals(query.process(process)));
  }
  for (auto& [name, program] : programs_) {
    program.heap = query.heap_sites(program.processes);
    program.calls = query.call_sites(program.processes);
  }
}

bool Flames::knows(const Measure& measure) const {
  if (measure == kTemporary) return saw_every_block_;
  return overview_.has_figure(measure);
}

void Flames::require(const Measure& measure) const {
  if (knows(measure)) return;
  if (measure == kTemporary)
    throw UserError("the profile's temporary allocations are unknown. Record it without --sample, or try --by count.");
  if (overview_.scanned > 0)
    throw UserError("the profile is too old to tell direct leaks from others. Try --by leaked.");
  throw UserError("the profile's leaks are unknown: 'tracelens report' says why. Try --by unfreed.");
}

void Flames::for_each(const Measure& measure, const Visit& visit) const {
  for (const auto& [name, program] : programs_) {
    const std::string_view root = programs_.size() > 1 ? name : "";
    if (measure == kCalls) {
      for (const CallSite& site : program.calls) visit(root, site, site.count);
      continue;
    }
    for (const HeapSite& site : program.heap) {
      if (site.*measure.member > 0) visit(root, site, site.*measure.member);
    }
  }
}

}  // namespace tracelens::viewer
