// Keeps the collector within --max-memory, as BudgetPolicy decides.
#pragma once

#include "collector/server/budget_policy.h"
#include "collector/server/recording.h"

namespace tracelens::server {

class Budget {
 public:
  Budget(uint64_t max_memory, Recording& recording)
      : max_memory_(max_memory), policy_(max_memory), recording_(recording) {}

  void enforce();

 private:
  void fold();

  uint64_t max_memory_;
  BudgetPolicy policy_;
  Recording& recording_;
};

}  // namespace tracelens::server
