// Holds all of a process's threads still for as long as it lives. interpose/protocol/stop.h tells how.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

class StopTheWorld {
 public:
  // Returns with the ledger up to date. Throws Undetermined if some thread will not stop.
  StopTheWorld(const Subject& subject, Memory& memory);

  const std::vector<protocol::StoppedThread>& threads() const { return threads_; }
  // Throws Undetermined unless they have all stood still until now.
  void confirm() const;

 private:
  class Round {
   public:
    explicit Round(protocol::StopBoard& board);
    Round(const Round&) = delete;
    ~Round();
    uint32_t number() const { return number_; }

   private:
    protocol::StopBoard& board_;
    uint32_t number_;
  };

  void stop_others();
  void take_arrivals();

  const Subject& subject_;
  Memory& memory_;
  std::optional<Round> round_;
  std::vector<protocol::StoppedThread> threads_;
  uint64_t latest_arrival_ = 0;
};

}  // namespace tracelens::inspect
