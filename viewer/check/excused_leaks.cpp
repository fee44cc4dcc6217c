#include "viewer/check/excused_leaks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/error.h"
#include "viewer/check/stack_matcher.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// Leaked blocks of one site that are suppressed together or not at all.
struct LeakPart {
  uint32_t site;
  LeakAmount amount;
  const std::vector<uint32_t>* holders;  // Null if they are direct.
  std::optional<size_t> rule;            // The one that suppresses them.
};

std::vector<LeakPart> split_leaks(const Process& process, const std::map<uint32_t, SiteMatch>& matches) {
  std::map<uint32_t, LeakAmount> rest;
  for (const profile::Leak& leak : *process.leaks) rest[leak.site] += {leak.blocks, leak.bytes};
  const auto take = [&](const profile::HeldLeak& row) {
    LeakAmount& left = rest[row.site];
    const LeakAmount taken{std::min(left.blocks, row.blocks), std::min(left.bytes, row.bytes)};
    left = {left.blocks - taken.blocks, left.bytes - taken.bytes};
    return taken;
  };
  const auto match_of = [&](uint32_t site) { return matches.contains(site) ? matches.at(site) : SiteMatch{}; };

  std::vector<LeakPart> parts;
  parts.reserve(process.held_leaks.size() + process.cycle_leaks.size() + rest.size());
  for (const profile::HeldLeak& row : process.held_leaks) {
    parts.push_back({row.site, take(row), &row.holders, match_of(row.site).indirect});
  }
  for (const profile::HeldLeak& row : process.cycle_leaks) {
    std::optional<size_t> rule = match_of(row.site).direct;
    for (const uint32_t member : row.holders) rule = rule ? rule : match_of(member).direct;
    parts.push_back({row.site, take(row), nullptr, rule});
  }
  for (const auto& [site, amount] : rest) parts.push_back({site, amount, nullptr, match_of(site).direct});
  std::erase_if(parts, [](const LeakPart& part) { return part.amount.blocks == 0 && part.amount.bytes == 0; });
  return parts;
}

// Extends each suppression to the parts that only suppressed blocks hold.
void cover_held_parts(std::vector<LeakPart>& parts) {
  std::map<uint32_t, std::vector<LeakPart*>> held_by;  // Of the parts that no rule matches.
  for (LeakPart& part : parts) {
    if (part.holders == nullptr || part.rule) continue;
    for (const uint32_t holder : *part.holders) held_by[holder].push_back(&part);
  }
  // Gives the state of the parts that are suppressed, or of those that are not, to all that they hold.
  const auto spread = [&](bool is_suppressed) {
    std::vector<const LeakPart*> pending;
    for (const LeakPart& part : parts) {
      if (part.rule.has_value() == is_suppressed) pending.push_back(&part);
    }
    std::set<uint32_t> visited;
    while (!pending.empty()) {
      const LeakPart* holder = pending.back();
      pending.pop_back();
      if (!visited.insert(holder->site).second) continue;
      for (LeakPart* held : held_by[holder->site]) {
        if (held->rule.has_value() == is_suppressed) continue;
        held->rule = holder->rule;
        pending.push_back(held);
      }
    }
  };
  spread(true);
  spread(false);
}

void keep_only(Process& process, const std::vector<LeakPart>& parts) {
  std::vector<profile::Leak> leaks;
  std::vector<profile::HeldLeak> held;
  for (const LeakPart& part : parts) {
    leaks.push_back({part.site, part.amount.blocks, part.amount.bytes});
    if (part.holders != nullptr) held.push_back({part.site, part.amount.blocks, part.amount.bytes, *part.holders});
  }
  process.leaks = std::move(leaks);
  process.held_leaks = std::move(held);
  std::set<uint32_t> direct;
  for (const LeakPart& part : parts) {
    if (part.holders == nullptr) direct.insert(part.site);
  }
  std::erase_if(process.cycle_leaks, [&](const profile::HeldLeak& cycle) { return !direct.contains(cycle.site); });
}

// The rules for the processes that have the same default suppressions.
struct RuleSet {
  RuleSet(const Profile& profile, std::vector<Suppression> given) : rules(std::move(given)), matcher(profile, rules) {}

  std::vector<Suppression> rules;
  StackMatcher matcher;
  std::vector<size_t> uses;  // For each rule, its place in ExcusedLeaks::suppressions.
};

class LeakExcuser {
 public:
  LeakExcuser(const Profile& profile, const std::vector<Suppression>& rules, OwnerSet counted)
      : profile_(profile), rules_(rules), counted_(counted), owners_(profile) {
    for (const Suppression& rule : rules) excused_.suppressions.push_back({rule.name, rule.place});
  }

  void excuse(Process& process) {
    if (!process.leaks) return;
    RuleSet& set = rules_for(process);
    const bool has_runtime = !process.leaks->empty() && owners_.has_runtime(process);
    std::map<uint32_t, SiteMatch> matches;
    for (const profile::Leak& leak : *process.leaks) {
      if (set.rules.empty()) break;
      const profile::SiteKey key = process.heap_sites.key(leak.site);
      matches[leak.site] = set.matcher.match(key, has_runtime && owners_[key.stack] != Owner::runtime);
    }
    std::vector<LeakPart> parts = split_leaks(process, matches);
    cover_held_parts(parts);
    std::vector<LeakPart> kept;
    for (const LeakPart& part : parts) {
      if (part.rule) {
        excused_.suppressions[set.uses[*part.rule]].leaks += part.amount;
      } else {
        kept.push_back(part);
      }
    }
    if (has_runtime) excuse_other_owners(process, kept);
    keep_only(process, kept);
  }

  ExcusedLeaks take() { return std::move(excused_); }

 private:
  // Here an owner that does not count takes the place of a rule, so what only its lost blocks hold goes with them.
  void excuse_other_owners(const Process& process, std::vector<LeakPart>& parts) {
    for (LeakPart& part : parts) {
      const auto owner = static_cast<size_t>(owners_[process.heap_sites.stack[part.site]]);
      if (!counted_[owner]) part.rule = owner;
    }
    cover_held_parts(parts);
    for (const LeakPart& part : parts) {
      if (part.rule) excused_.by_owner.at(*part.rule) += part.amount;
    }
    std::erase_if(parts, [](const LeakPart& part) { return part.rule.has_value(); });
  }

  RuleSet& rules_for(const Process& process) {
    const auto [found, is_new] = sets_.try_emplace(process.suppressions, profile_, rules_);
    RuleSet& set = found->second;
    if (!is_new) return set;
    for (size_t number = 0; number < rules_.size(); ++number) set.uses.push_back(number);
    const std::string source = fmt::format("__lsan_default_suppressions of {}", program_name(process));
    for (const Suppression& rule : parse_suppressions(process.suppressions, source)) {
      set.rules.push_back(rule);
      set.uses.push_back(excused_.suppressions.size());
      excused_.suppressions.push_back({rule.name, rule.place});
    }
    return set;
  }

  const Profile& profile_;
  const std::vector<Suppression>& rules_;
  OwnerSet counted_;
  Owners owners_;
  std::map<std::string, RuleSet> sets_;
  ExcusedLeaks excused_;
};

}  // namespace

LeakAmount& LeakAmount::operator+=(const LeakAmount& other) {
  blocks += other.blocks;
  bytes += other.bytes;
  return *this;
}

OwnerSet parse_owners(std::string_view list) {
  OwnerSet owners;
  if (list.empty()) return owners.set().reset(static_cast<size_t>(Owner::runtime));
  for (size_t start = 0; start <= list.size();) {
    const std::string_view name = list.substr(start, list.find(',', start) - start);
    start += name.size() + 1;
    const auto* found = std::find(kOwnerKeys.begin(), kOwnerKeys.end(), name);
    if (name == "all") {
      owners.set();
    } else if (found != kOwnerKeys.end()) {
      owners.set(static_cast<size_t>(found - kOwnerKeys.begin()));
    } else {
      throw UserError(fmt::format("--owner: '{}' is not one of {} or all.", name, fmt::join(kOwnerKeys, ", ")));
    }
  }
  return owners;
}

ExcusedLeaks excuse_leaks(Profile& profile, std::span<const uint32_t> processes, const std::vector<Suppression>& rules,
                          OwnerSet counted) {
  LeakExcuser excuser(profile, rules, counted);
  for (const uint32_t position : processes) excuser.excuse(profile.processes[position]);
  return excuser.take();
}

}  // namespace tracelens::viewer
