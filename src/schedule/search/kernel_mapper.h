#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "mapper/mapper.h"
#include "schedule/fusion/layout.h"
#include "schedule/fusion/pricing.h"
#include "schedule/graph/step_kinds.h"

namespace tilewright::sched {

// The room that a kernel's tiles take beside the values, each at offset 0.
std::vector<TileSlot> slots_of(const Dataflow& flow, const Step& step, const Problem& problem,
                               const Traffic& traffic);

// Gives kernels their best nests, and remembers them. The layer mapper is the cost of a search, so
// each kernel is first mapped with the chip to itself: that optimum stands wherever it still fits.
// Once the time is up, a kernel borrows the nest of another tile of its step, or of the whole.
class KernelMapper {
 public:
  // Energy, as an objective, includes `pj_per_cycle`.
  KernelMapper(const Dataflow& flow, MapOptions options, double pj_per_cycle = 0,
               std::function<void(int searches)> progress = {});

  struct Outcome {
    bool mapped = true;
    double slack = 0;  // By how much, in the objective, better nests may exist.
    std::optional<Infeasible> failure;
  };

  // Sets the nests and slots of all kernels. The new searches among them share `seconds`.
  std::vector<Outcome> map(const Dataflow& flow, const std::vector<Group*>& groups, double seconds);

  // The kernels that had to borrow get another chance of a search.
  void forget_borrowed();

  // Whether any kernel has gone without its whole search.
  bool cut_off() const { return cut_off_; }

  int searches() const { return searches_; }
  double pj_per_cycle() const { return pj_per_cycle_; }

 private:
  // The best nest with so much room.
  struct Attempt {
    Room free;
    bool cautious = false;  // Partial sums were given no claim to the room of the final ones.
    bool done = false;
    bool refuted = false;  // No nest exists.
    bool borrowed = false;
    std::optional<MappedLayer> best;
    std::optional<Infeasible> failure;
    Room need;
  };
  struct Job;

  // Null while an attempt is outstanding, which is then among `jobs`.
  const Attempt* settle(const Dataflow& flow, const Step& step, const Kernel& kernel,
                        const Room& free, std::vector<Job>& jobs, double& bound);
  void run(const Dataflow& flow, std::vector<Job>& jobs, double seconds);
  void search(std::vector<Job>& jobs, double seconds, bool all);
  void borrow(const Job& job) const;

  MapOptions options_;
  double pj_per_cycle_;
  std::function<void(int)> progress_;
  Room capacities_;
  NestKinds kinds_;
  std::map<Signature, std::deque<Attempt>> attempts_;
  std::map<Signature, std::vector<Nest>> lenders_;  // By the whole step.
  int searches_ = 0;
  bool cut_off_ = false;
};

}  // namespace tilewright::sched
