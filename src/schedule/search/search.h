#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "schedule/fusion/candidates.h"

// The search for a schedule is one for a shortest path.
//
// A state is a point between two steps, with the live values that are on chip there. An arc is a
// group, and where its result stays. Its cost depends on nothing but the run, the homes of its
// terminals and the room that is left; arcs that agree in those share one `Choice` among variants.
//
// Pricing a variant takes the layer mapper, so arcs start with guesses. Each round prices what is
// still guessed on the shortest path, until that path is all priced.
namespace tilewright::schedule {

class Search {
 public:
  // Throws Overdue.
  Search(const FusionCandidates& candidates, KernelMapper& mapper, Room capacities);

  // Empty when nothing fits. It passes its budget only to find a first answer, and is empty too if
  // patience runs out before that.
  std::optional<std::vector<Decision>> find(Budget& budget);

  // Prices every variant that a bound does not rule out, if there are at most `most`. True when no
  // schedule in the space then beats best().
  bool prove(int most, Budget& budget);
  std::optional<std::vector<Decision>> best() const;

  // Whether the budget or the limit on its rounds left arcs that it would have priced.
  bool cut_off() const { return cut_off_; }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();
  using Residents = std::vector<std::pair<int, int>>;  // Values, each with its memory.

  struct Option {
    const Variant* variant = nullptr;
    double guess = 0;
    double bound = 0;
    bool priced = false;
  };

  struct Choice {
    int first = 0;  // Of one of its arcs, which stands for all.
    const Run* run = nullptr;
    std::vector<int> homes;
    int result_memory = kNone;
    Room free;
    std::vector<Option> options;  // By their guesses.
    std::size_t next = 0;         // Those before it are priced.
    double cost = kNever;
    const Variant* best = nullptr;
  };

  struct Arc {
    int from = 0;  // Arcs are in the order of the steps at which they start.
    int to = 0;
    int choice = 0;
    int first = 0;
  };

  using Pick = std::pair<int, std::size_t>;  // A choice, and one of its options.

  void build();
  void add_arcs(int first, int state, const Residents& residents, const Room& load);
  int choice_for(Choice choice);
  int home_of(const Choice& choice, int value) const;
  double lower_bound_of(const Choice& choice) const;
  std::vector<double> distances(const std::vector<double>& lengths, bool backwards) const;
  std::optional<std::vector<const Arc*>> shortest(const std::vector<double>& lengths) const;
  std::vector<Pick> guessed_on_shortest(double inflation) const;
  std::vector<Pick> not_ruled_out(bool& settled) const;
  bool try_price(const std::vector<Pick>& picks, Budget budget);
  void price(const std::vector<Pick>& picks, Budget& budget);

  const FusionCandidates& candidates_;
  const StepGraph& graph_;
  KernelMapper& mapper_;
  Room capacities_;

  std::vector<std::map<Residents, int>> states_;  // Per point.
  std::vector<double> reach_;                     // Per state, its distance by the guesses.
  std::vector<Arc> arcs_;
  std::vector<Choice> choices_;
  std::map<Signature, int> known_;
  std::vector<Pick> alone_;  // Each step alone and off chip.
  bool complete_ = true;     // No state or variant has been dropped.
  bool cut_off_ = false;
};

// The least that a memory must hold at once, over all groupings with every value off chip.
Count least_load(const FusionCandidates& candidates, int memory);

}  // namespace tilewright::schedule
