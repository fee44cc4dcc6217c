// A verdict as text, as JSON and as JUnit XML.
#pragma once

#include "viewer/check/verdict.h"
#include "viewer/report/report.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

void write_text_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink);
void write_json_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink);
void write_junit_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink);

// One line for a verdict that is unknown.
std::string why_no_verdict(const Verdict& verdict);

// The parts that the three have in common.
std::string describe_excess(const Process& process, const Finding& finding);
// The figure by which the heap is blamed for a limited one. For RSS, that is its peak.
inline Measure blamed_figure(const Measure& limited) { return limited == kRss ? kPeak : limited; }
// Whether the process's holders are known, and bear on the limited figure.
bool shows_holders(const Process& process, const Measure& limited);
void print_culprits(const Query& query, uint32_t process, const Measure& limited, const Listing& listing,
                    Terminal& out);
// How many sites to list (0: all), and how many of `available` that is.
size_t culprit_limit(const Listing& listing);
size_t culprits_shown(const Listing& listing, size_t available);

}  // namespace tracelens::viewer
