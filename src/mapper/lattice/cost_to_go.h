#pragma once

// For a point of the lattice and a stage, which says what marks stand: the least that the other
// marks can cost, in each component. It is a dynamic program, and a relaxation in one respect:
// a mark that stands gives its room back, so each operand has a shared memory almost to itself.

#include <vector>

#include "mapper/lattice/lattice.h"

namespace tilewright::mapper {

class CostToGo {
 public:
  // Placing one operand's next mark.
  struct Step {
    int operand = 0;
    int slot = 0;
    std::array<int, 2> next{};  // The stage after it, by whether the parent holds partial sums.
  };
  // The room that a mark still to come takes.
  struct Need {
    int slot = 0;
    int store = 0;
    double weight = 0;  // Of one element.
    bool last = false;  // Of those in its store.
  };
  struct Stage {
    std::vector<Step> steps;
    std::vector<Need> needs;  // By store.
  };

  explicit CostToGo(Lattice& lattice) : lattice_(lattice) {}

  // Lists the stages from the partial nest's next slots up to `ends`, per operand.
  // False when there would be more than `most`.
  bool plan(std::span<const int> ends, int most);
  // Forgets all costs. `free` is per store. Without `loads`, they count as 0.
  void reset(std::span<const double> free, bool loads);

  int stages() const { return static_cast<int>(stages_.size()); }
  const Stage& stage(int index) const { return stages_[index]; }
  // `partial` is of the output's lowest memory.
  static int first_stage(bool partial) { return partial ? 1 : 0; }

  // Whether the marks still to come fit around a point, in so much room. Tiles only grow.
  bool fits(int point, int stage, std::span<const double> free) {
    const double* footprints = lattice_.footprints(point);
    double needed = 0;
    for (const Need& need : stages_[stage].needs) {
      needed += footprints[need.slot] * need.weight;
      // Written so that a forbidden tile of 0 bits, which is not a number, fails too.
      if (!(needed <= free[need.store])) return false;
      if (need.last) needed = 0;
    }
    return true;
  }

  // Adds the cost to go. False when the marks do not fit.
  bool add_to(CostVector& sum, int point, int stage) {
    const int known = loads_ ? solve(point, stage, vectors_) : solve(point, stage, energies_);
    if (known == kNoFit) return false;
    if (loads_) {
      lattice_.add(sum, vectors_[known]);
    } else {
      sum.energy() += energies_[known];
    }
    return true;
  }

 private:
  static constexpr int kUnknown = -1;
  static constexpr int kNoFit = -2;

  template <class Cost>
  int solve(int point, int stage, std::vector<Cost>& costs) {
    if (stages_[stage].steps.empty()) return 0;
    const int row = rows_[point];
    const int known = row < 0 ? kUnknown : known_[row + stage];
    return known != kUnknown ? known : work_out(point, stage, costs);
  }
  template <class Cost>
  int work_out(int point, int stage, std::vector<Cost>& costs);
  Stage make_stage(int index, std::span<const int> radices) const;

  Lattice& lattice_;
  std::vector<const PricedLink*> planned_;
  std::vector<Stage> stages_;
  std::vector<double> free_;
  bool loads_ = false;
  std::vector<int> rows_;   // Per point: where its stages start in the next, or -1.
  std::vector<int> known_;  // In one of the next two.
  std::vector<double> energies_;
  std::vector<CostVector> vectors_;
};

}  // namespace tilewright::mapper
