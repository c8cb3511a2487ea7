#pragma once

// An even mapping under construction, from the inside out, for one unrolling and one path per
// operand. A link's mark opens at the top of its child's level, where its room is taken. It then
// rises until a loop moves its tile or the chip stops it, and closes there, which settles its cost.

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/unrolling_bound.h"
#include "mapper/even/level_memo.h"
#include "mapper/even/level_surcharge.h"

namespace tilewright::mapper {

using MarkSet = std::uint64_t;

// The part of a draft that a search copies, in place of undoing it.
struct LevelState {
  CostVector total;     // No completion costs less.
  CostVector overflow;  // What the top links must still add to that.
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
  LevelGrowth* growth = nullptr;  // Null while its factor is open.
};

class LevelDraft {
 public:
  explicit LevelDraft(const Space& space);

  // `unrolling` is per strand. All must outlive their use here. False if the space lacks it.
  bool set_unrolling(std::span<const StrandUnrolling* const> unrolling,
                     std::span<const NestLoop> unrolled, const Outlook& outlook, Judge& judge);
  // The state below every loop. `overflow` is the first tier's.
  LevelState start(std::span<const int> paths, const CostVector& overflow);

  Judge& judge() const { return *judge_; }
  bool prunes(const LevelBound& bound) const;

  MarkSet moved_by(int dimension) const { return moved_by_[dimension]; }
  // These may cost more when they move less.
  MarkSet fragile() const { return fragile_; }
  // These slide even after they have risen.
  MarkSet agile() const { return agile_; }
  // The rising marks that would slide along the next loop, by the rules of raise_mark().
  MarkSet sliding(const LevelState& state, int level, int dimension) const;

  Count trips(int dimension) const {
    return tiles_[space_.seats[dimension].strand]->trips[space_.seats[dimension].member];
  }
  std::vector<LevelGrowth>& growths(int level, int dimension) const {
    const Seat& seat = space_.seats[dimension];
    return tables_[seat.strand]->growths(*tiles_[seat.strand], level, seat.member);
  }
  int loops() const { return static_cast<int>(loops_.size()); }
  void add_loop(int level, int dimension, LevelGrowth& growth);
  void remove_loop();
  // Whether the memories from `level` upwards could hold the tile with this loop added.
  bool fits(int level, int dimension, LevelGrowth& growth) const;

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
    FloorContext context;
    CostVector floor;
    bool top = false;
    int pin = -1;  // It must be able to stand above exactly so many loops.
    CostVector opened;
    Counts counts;         // Once closed.
    bool charged = false;  // Its surcharge is known, which then replaces the next.
    CostVector least_surcharge;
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

  void add_marks(int operand, const Path& path, LevelState& state);
  void note_doubts();
  double elements(const Holding& holding) const;
  void reprice(const Mark& mark, const CostVector& excess, LevelState& state) const;
  bool open(MarkSet marks, LevelState& state);
  bool fill(int level, LevelState& state) const;
  void pass_arrays(int level, LevelState& state);
  double tiles_at(int level) const;

  const Space& space_;
  LinkIndex links_;
  std::unordered_map<const StrandUnrolling*, LevelTable> all_tables_;
  std::size_t bytes_ = 0;
  LevelSurcharges surcharges_;
  std::vector<double> lags_;  // Per level: by how many tiles pipelines are sure to delay it.

  std::span<const NestLoop> unrolled_;
  const Outlook* outlook_ = nullptr;
  Judge* judge_ = nullptr;
  std::vector<LevelTable*> tables_;  // Per strand, as is the next.
  std::vector<LevelTile*> tiles_;
  DimensionSet ragged_ = 0;  // Unrolled, and their blocks need not divide.
  DimensionSet spare_ = 0;

  std::vector<Mark> marks_;
  std::vector<Holding> holdings_;  // By memory.
  std::vector<MarkSet> moved_by_;  // Per dimension, as is the next.
  std::vector<MarkSet> windows_;
  std::vector<MarkSet> children_;  // Per level, as is the next.
  std::vector<MarkSet> parents_;
  MarkSet fragile_ = 0;
  MarkSet agile_ = 0;
  bool comparable_ = true;
  std::vector<const LeastCounts*> factors_;  // Per mark and strand, once closed.
  std::vector<const LevelTile*> closed_at_;  // Likewise, for those charged.
  Blocks blocks_;                            // Per dimension and group, once passed.

  std::vector<NestLoop> loops_;  // Innermost first.
  std::vector<LevelTile*> tiles_before_;
};

}  // namespace tilewright::mapper
