#pragma once

// The search over even mappings. It fills the levels from the innermost, each with its loops from
// the inside out, and a level loops over a dimension at most once.
//
// Most orders are never tried. A loop could move inside an earlier one of its level if it stops no
// mark that the earlier one lets pass: no mark would stand lower. So once the earlier loop is
// chosen, such a loop is barred from the rest of the level, and among equals one order remains.

#include <vector>

#include "mapper/driver/mark_search.h"
#include "mapper/even/energy_to_go.h"
#include "mapper/even/partial_even_nest.h"

namespace tilewright::mapper {

class LevelSearch final : public MarkSearch {
 public:
  explicit LevelSearch(const Space& space);

  bool set_unrolling(Unrolling unrolling, std::span<const NestLoop> unrolled,
                     const UnrollingBound& unrolling_bound, Pruner& pruner) override {
    unrolling_ = unrolling;
    unrolling_bound_ = &unrolling_bound;
    return nest_.set_unrolling(unrolling, unrolled, unrolling_bound, pruner);
  }

  bool admits(Unrolling unrolling, const UnrollingBound& unrolling_bound,
              std::span<const int> bypasses, const CostVector& lower_bound,
              Pruner& pruner) override;

  void run(std::span<const int> bypasses, const CapacityExcess& excesses) override;

 private:
  // Where a level stands between two loops.
  struct Turn {
    int level = 0;
    DimensionSet open = 0;      // It may still loop over these,
    DimensionSet barred = 0;    // but not over these now,
    DimensionSet required = 0;  // and must over these.
  };
  // The marks that a loop over a dimension would close.
  struct Effect {
    MarkSet closes = 0;
    MarkSet slides = 0;
    bool operator==(const Effect&) const = default;
  };
  using Effects = std::array<Effect, kMaxDimensions>;

  void pin(std::size_t next, std::vector<Count>& trips, const LevelState& state);
  void visit(const LevelState& state, int level);
  void begin(const LevelState& state, int level);
  void extend(const LevelState& state, const Turn& turn);
  void follow_pin(const LevelState& state, const Turn& turn);
  Effect effect_of(const LevelState& state, int level, int dimension) const;
  bool may_come_next(int dimension) const;
  bool turn_after(const LevelState& state, const Effects& effects, int dimension, Turn& turn) const;
  void grow(const LevelState& state, const Turn& turn, int dimension, MarkSet slides);
  void add(LevelState state, const Turn& turn, int dimension, MarkSet slides,
           LevelTileStep& tile_step);
  void end(LevelState state, int level);
  bool prunes(const LevelState& state);
  bool prunes(const LevelBound& bound);
  bool prunes(const LevelState& state, double excess);
  bool prunes_to_go(const LevelState& state, int level);

  const Space& space_;
  PartialEvenNest nest_;
  LevelMemo memo_;
  EnergyToGo to_go_;
  bool bounded_ = false;  // The present run has that bound.
  Unrolling unrolling_;
  const UnrollingBound* unrolling_bound_ = nullptr;
  DimensionSet sequential_ = 0;
  bool any_order_ = false;
  std::vector<NestLoop> pinned_;  // Innermost first, without loops of 1.
  std::vector<int> pinned_below_;
  std::vector<LevelMemo::Key> keys_;  // Per level.
  std::vector<Approach> approaches_;
  LevelBound frontier_;  // The least of all that was cut off or scored, above the present state.
  std::int64_t nodes_ = 0;
};

}  // namespace tilewright::mapper
