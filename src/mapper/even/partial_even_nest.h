#pragma once

// An even mapping under construction, from the inside out, for one unrolling and one bypass choice
// per operand. A link's mark opens at the top of its child's level, where its room is taken. It
// then rises until a loop moves its tile or the chip stops it, and closes there, which settles its
// cost.

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/unrolling_bound.h"
#include "mapper/even/level_memo.h"
#include "mapper/even/level_overhead.h"
#include "mapper/even/level_paths.h"

namespace tilewright::mapper {

// The part of a partial nest that a search copies, in place of undoing it.
struct LevelState {
  CostVector total;            // No completion costs less.
  CostVector capacity_excess;  // What the top links must still add to that.
  double compute_cycles = 0;
  MarkSet rising = 0;
  MarkSet risen = 0;         // Of those, the ones that have passed a loop.
  MarkSet partial = 0;       // Closed, and their parents hold partial sums.
  MarkSet narrow = 0;        // Rising, and their parents have no room for partial sums.
  std::uint64_t filled = 0;  // The rules of least utilisation that are met.
  DimensionSet spare = 0;    // These have a loop that no rule demands.
};

// The next loop, for the marks that slide along it.
struct LevelSlide {
  int level = 0;
  int dimension = -1;
  LevelTileStep* tile_step = nullptr;  // Null while its factor is open.
};

class PartialEvenNest {
 public:
  explicit PartialEvenNest(const Space& space);

  // `unrolling` is per dimension group. All must outlive their use here. False if the space lacks
  // it.
  bool set_unrolling(std::span<const GroupUnrolling* const> unrolling,
                     std::span<const NestLoop> unrolled, const UnrollingBound& unrolling_bound,
                     Pruner& pruner);
  // The state below every loop. `capacity_excess` is the first level's.
  LevelState start(std::span<const int> bypasses, const CostVector& capacity_excess);
  // Whether the top memories hold their tensors, at the widths that are known by now.
  bool tensors_fit(const LevelState& state) const;

  Pruner& pruner() const { return *pruner_; }
  bool prunes(const LevelBound& bound) const;

  MarkSet moved_by(int dimension) const { return moved_by_[dimension]; }
  // These may cost more when they move less.
  MarkSet non_monotone() const { return non_monotone_; }
  // These slide even after they have risen.
  MarkSet slides_after_rising() const { return slides_after_rising_; }
  // The rising marks that would slide along the next loop, by the rules of raise_mark().
  MarkSet sliding(const LevelState& state, int level, int dimension) const;

  Count trips(int dimension) const {
    return tiles_[space_.positions[dimension].group]->trips[space_.positions[dimension].member];
  }
  std::vector<LevelTileStep>& tile_steps(int level, int dimension) const {
    const Position& position = space_.positions[dimension];
    return tables_[position.group]->tile_steps(*tiles_[position.group], level, position.member);
  }
  // Per mark: its least counts, which for a rising one are those of where it opened.
  std::span<const Counts> opened(const LevelState& state);
  int loops() const { return static_cast<int>(loops_.size()); }
  void add_loop(int level, int dimension, LevelTileStep& tile_step);
  void remove_loop();
  // Whether the memories from `level` upwards could hold the tile with this loop added.
  bool fits(int level, int dimension, LevelTileStep& tile_step) const;

  // `below` gives, for each count of pinned loops, how many of them have a factor above 1.
  void pin_marks(std::span<const int> below);

  // Each is false when the state has no completion.
  bool close(MarkSet marks, LevelState& state, const LevelSlide& slide = {});
  bool end_level(int level, LevelState& state);

  // At the start of a level: all that decides what the rest of the search can add.
  void describe(const LevelState& state, int level, LevelMemo::Key& key) const;
  // False where costs depend on more than an approach can say.
  bool describe(const LevelState& state, int level, Approach& approach) const;

  // With every level ended: scores the nest in full and offers it.
  void finish();

 private:
  struct Mark {
    const PricedLink* link = nullptr;
    int number = 0;  // In links_.
    BoundContext context;
    CostVector lower_bound;
    bool top = false;
    int pin = -1;  // It must be able to stand above exactly so many loops.
    CostVector opened;
    Counts opened_counts;
    Counts counts;         // Once closed.
    bool charged = false;  // Its transfer overhead is known, which then replaces the next.
    CostVector least_overhead;
    Slide slide;  // Once closed; it names a dimension.
  };
  // A tile in a memory, with the link below it.
  struct Holding {
    int memory = 0;
    int shape = -1;  // -1 in a top memory, whose room is `whole`.
    double whole = 0;
    std::array<double, 2> weights{};  // Of one element, for final and for partial sums.
    double least_weight = 0;
    int below = 0;
  };

  void add_marks(int operand, const BypassChoice& bypass, LevelState& state);
  void note_doubts();
  double elements(const Holding& holding) const;
  void reprice(const Mark& mark, const CostVector& excess, LevelState& state) const;
  bool open(MarkSet marks, LevelState& state);
  bool fill(int level, LevelState& state) const;
  void pass_arrays(int level, LevelState& state);
  double tiles_at(int level) const;

  const Space& space_;
  LinkIndex links_;
  std::unordered_map<const GroupUnrolling*, LevelTable> all_tables_;
  std::size_t bytes_ = 0;
  LevelOverheads overheads_;
  std::vector<double> lags_;  // Per level: by how many tiles pipelines are sure to delay it.

  std::span<const NestLoop> unrolled_;
  const UnrollingBound* unrolling_bound_ = nullptr;
  Pruner* pruner_ = nullptr;
  std::vector<LevelTable*> tables_;  // Per dimension group.
  std::vector<LevelTile*> tiles_;
  DimensionSet ragged_ = 0;  // Unrolled, and their blocks need not divide.
  DimensionSet spare_ = 0;

  std::vector<Mark> marks_;
  std::vector<Counts> opened_;
  std::vector<Holding> holdings_;  // By memory.
  std::vector<MarkSet> moved_by_;  // Per dimension.
  std::vector<MarkSet> windows_;
  std::vector<MarkSet> children_;  // Per level.
  std::vector<MarkSet> parents_;
  MarkSet non_monotone_ = 0;
  MarkSet slides_after_rising_ = 0;
  bool comparable_ = true;
  std::vector<const LeastCounts*> factors_;  // Per mark and dimension group, once closed.
  std::vector<const LevelTile*> closed_at_;  // Per charged mark and group.
  Blocks blocks_;                            // Per dimension and array group, once passed.

  std::vector<NestLoop> loops_;  // Innermost first.
  std::vector<LevelTile*> tiles_before_;
};

}  // namespace tilewright::mapper
