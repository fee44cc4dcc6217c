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
// The heap sites that have some of a limited figure, the most important first. For RSS, those of the heap's peak.
std::vector<HeapSite> sites_to_blame(const Query& query, uint32_t process, const Measure& limited);
void print_culprits(const Query& query, uint32_t process, const Measure& limited, const Listing& listing,
                    Terminal& out);
// How many of `available` sites to list.
size_t culprits_shown(const Listing& listing, size_t available);

}  // namespace tracelens::viewer
