#pragma once

// For a point of the lattice and a stage, which says what marks stand: the least that the other
// marks can cost, in each component. It is a dynamic program, and a relaxation in one respect:
// a mark that stands gives its room back, so each operand has a shared memory almost to itself.

#include <optional>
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
    int column = 0;  // Among the footprints of a point.
    int store = 0;
    double weight = 0;  // Of one element.
    bool last = false;  // Of those in its store.
  };
  using Needs = SmallVector<Need, 8>;
  struct Stage {
    SmallVector<Step, 3> steps;
    Needs needs;  // By store.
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
    return fits(point, stages_[stage].needs, free);
  }
  bool fits(int point, std::span<const Need> needs, std::span<const double> free) {
    const double* footprints = lattice_.footprints(point);
    double needed = 0;
    for (const Need& need : needs) {
      needed += footprints[need.column] * need.weight;
      // Written so that a forbidden tile of 0 bits, which is not a number, fails too.
      if (!(needed <= free[need.store])) return false;
      if (need.last) needed = 0;
    }
    return true;
  }

  // Adds the cost to go. False when the marks do not fit.
  bool add_to(CostVector& sum, int point, int stage) {
    if (!loads_) {
      const double energy = energies_of(stage).at(point);
      sum.energy() += energy;
      return energy < kInfinity;
    }
    const int known = solve(point, stage);
    if (known != kNoFit) lattice_.add(sum, vectors_[known]);
    return known != kNoFit;
  }

 private:
  static constexpr int kUnknown = -1;
  static constexpr int kNoFit = -2;

  // With loads, a state is worked out when it is first asked for.
  int solve(int point, int stage) {
    if (stages_[stage].steps.empty()) return 0;
    const int row = rows_[point];
    const int known = row < 0 ? kUnknown : known_[row + stage];
    return known != kUnknown ? known : work_out(point, stage);
  }
  int work_out(int point, int stage);

  // Without them, a whole stage is.
  struct Energies {
    int stage = -1;  // Whose table serves, once that is known.
    double everywhere = 0;
    std::vector<double> by_point;  // Empty if that serves. Infinite where the marks do not fit.

    double at(int point) const { return by_point.empty() ? everywhere : by_point[point]; }
  };
  const Energies& energies_of(int stage) {
    if (energies_[stage].stage < 0) tabulate(stage);
    return energies_[energies_[stage].stage];
  }
  bool is_cheapest_on_top(int slot) const;
  std::optional<double> energy_on_top(int stage);
  Needs binding_needs(int stage);
  void list_fitting(const Needs& needs);
  void tabulate(int stage);

  Stage make_stage(int index, std::span<const int> radices) const;

  Lattice& lattice_;
  std::vector<const PricedLink*> planned_;
  std::vector<Stage> stages_;
  std::vector<double> free_;
  bool loads_ = false;
  std::vector<int> rows_;   // Per point: where its stages start in the next, or -1.
  std::vector<int> known_;  // In the next.
  std::vector<CostVector> vectors_;
  std::vector<Energies> energies_;  // Per stage.
  std::vector<int> fitting_;        // The points of the stages that are being tabulated.
};

}  // namespace tilewright::mapper
