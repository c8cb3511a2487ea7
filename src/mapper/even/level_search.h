#pragma once

// The search over even mappings. It fills the levels from the innermost, each with its loops from
// the inside out, and a level loops over a dimension at most once.
//
// Most orders are never tried. A loop could move inside an earlier one of its level if it stops no
// mark that the earlier one lets pass: no mark would stand lower. So once the earlier loop is
// chosen, such a loop is barred from the rest of the level, and among equals one order remains.

#include <vector>

#include "mapper/even/partial_even_nest.h"

namespace tilewright::mapper {

class LevelSearch {
 public:
  explicit LevelSearch(const Space& space);

  // As LevelDraft::set_unrolling().
  bool set_unrolling(std::span<const StrandUnrolling* const> unrolling,
                     std::span<const NestLoop> unrolled, const Outlook& outlook, Judge& judge) {
    return draft_.set_unrolling(unrolling, unrolled, outlook, judge);
  }

  // Offers every mapping along these paths that the bounds cannot rule out.
  void run(std::span<const int> paths, const CostVector& overflow);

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
  void add(LevelState state, const Turn& turn, int dimension, MarkSet slides, LevelGrowth& growth);
  void end(LevelState state, int level);
  bool prunes(const LevelState& state);
  bool prunes(const LevelBound& bound);

  const Space& space_;
  LevelDraft draft_;
  LevelMemo memo_;
  DimensionSet sequential_ = 0;
  bool any_order_ = false;
  std::vector<NestLoop> pinned_;  // Innermost first, without loops of 1.
  std::vector<int> pinned_below_;
  std::vector<LevelMemo::Key> keys_;  // Per level, as is the next.
  std::vector<Approach> approaches_;
  LevelBound frontier_;  // The least of all that was cut off or scored, above the present state.
  std::int64_t nodes_ = 0;
};

}  // namespace tilewright::mapper
