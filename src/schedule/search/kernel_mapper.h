#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "mapper/mapper.h"
#include "schedule/fusion/layout.h"
#include "schedule/fusion/pricing.h"
#include "schedule/graph/step_kinds.h"
#include "schedule/search/patience.h"

namespace tilewright::schedule {

// Gives kernels their best nests, and remembers them. The layer mapper is the cost of a search, so
// each kernel is first mapped with the chip to itself: that optimum stands wherever it still fits.
// Once the budget is spent, a kernel borrows the nest of another tile of its step, or of the whole.
// Where the clock leaves no time for a first search of each step, that of a like step serves.
class KernelMapper {
 public:
  // Energy, as an objective, includes `pj_per_cycle`.
  KernelMapper(const StepGraph& graph, MapOptions options, const Patience& patience,
               double pj_per_cycle = 0, std::function<void(int searches)> progress = {});

  struct GroupMapping {
    bool mapped = true;
    double slack = 0;  // By how much, in the objective, better nests may exist.
    std::optional<Failure> failure;
  };

  // Sets the nests and slots of all kernels. The new searches among them share the budget.
  std::vector<GroupMapping> map(const StepGraph& graph, std::span<Group> groups, Budget& budget);

  // As map(), but it throws Overdue when patience has run out.
  std::vector<GroupMapping> try_map(const StepGraph& graph, std::span<Group> groups,
                                    Budget& budget);

  // The kernels that had to borrow get another chance of a search.
  void forget_borrowed();

  // Whether any kernel has gone without its whole search.
  bool cut_off() const { return cut_off_; }

  const Patience& patience() const { return patience_; }
  int searches() const { return searches_; }
  double pj_per_cycle() const { return pj_per_cycle_; }

 private:
  // The best nest with so much room.
  struct Attempt {
    Room free;
    bool cautious = false;  // Partial sums were given no claim to the room of the final ones.
    bool done = false;

    bool borrowed = false;
    std::optional<MappedLayer> best;
    std::optional<Failure> failure;
    Room need;

    bool refuted() const { return failure && failure->status == Status::infeasible; }
  };
  struct Job;

  // Null while an attempt is outstanding, which is then among `jobs`.
  const Attempt* settle(const StepGraph& graph, const Step& step, const Kernel& kernel,
                        const Room& free, std::vector<Job>& jobs, double& bound);
  std::vector<GroupMapping> map(const StepGraph& graph, std::span<Group> groups, Budget& budget,
                                const std::function<void()>& check);
  void run(const StepGraph& graph, std::vector<Job>& jobs, Budget budget,
           const std::function<void()>& check);
  void search(std::span<Job> jobs, Budget budget, const std::function<bool(int job)>& starts);
  bool borrow(const Job& job, const Nest& nest) const;
  void borrow_from_step(const Job& job) const;
  void make_do(Job& job, Budget& budget);

  MapOptions options_;
  const Patience& patience_;
  double pj_per_cycle_;
  std::function<void(int)> progress_;
  Room capacities_;
  NestKinds kinds_;
  std::map<Signature, std::deque<Attempt>> attempts_;
  std::map<Signature, std::vector<Nest>> lenders_;  // By the whole step.
  std::map<Count, std::vector<Nest>> kin_;          // By the kind of nest, whatever the sizes.
  int searches_ = 0;
  bool cut_off_ = false;
};

}  // namespace tilewright::schedule
