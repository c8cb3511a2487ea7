#pragma once

// The search over marks, innermost first. A move picks an operand, grows the tile, and places that
// operand's next mark. Loop order is implied, and never enumerated.
//
// A move grows only dimensions that the operand reuses: those that it ignores, and those in its
// windows. Any other loop could stand above the mark, with the same traffic and less room.
// Where a link has overhead, a larger tile can cost less, so a move may grow the others too.

#include <array>
#include <vector>

#include "mapper/bounds/joint_bound.h"
#include "mapper/bounds/transfer_bound.h"
#include "mapper/driver/mark_search.h"
#include "mapper/uneven/gates.h"

namespace tilewright::mapper {

class CostCheck;

class ChainSearch final : public MarkSearch {
 public:
  ChainSearch(PartialNest& nest, Lookahead& lookahead);

  bool set_unrolling(Unrolling unrolling, std::span<const NestLoop> unrolled,
                     const UnrollingBound& unrolling_bound, Pruner& pruner) override;
  void run(std::span<const int> bypasses, const CapacityExcess& excesses) override;

  void resume(std::span<const int> bypasses, const CapacityExcess& excesses,
              const Bookmark& from) override;
  Bookmark bookmark() const override { return trail_.bookmark(); }

  // The rest of run(), for a partial nest that has just started.
  void complete(const Bookmark& from = {});

 private:
  // What the move before did.
  struct Past {
    int operand = -1;
    DimensionSet grown = 0;
    DimensionSet liftable = 0;  // Its mark could rise over these for free.
    int first_loop = 0;         // Its loops start here.
  };
  struct Move {
    int operand = 0;
    const Slot* slot = nullptr;
    const Past* past = nullptr;
    int first_loop = 0;
    int slide = -1;          // The dimension along which the mark slides.
    bool must_grow = false;  // Unless it slides.
    bool forks = false;      // Once the ignored dimensions have grown.
    bool forked = false;
    DimensionSet grows = 0;
    int count = 0;
    int ignored = 0;                                        // So many of the dimensions come first.
    std::array<std::uint8_t, kMaxDimensions> dimensions{};  // To grow, in this order.
    std::array<std::uint32_t, kMaxDimensions + 1> open{};   // Groups undecided from each step on.
  };

  // A way to grow one dimension, null for none, and the least that the mark then moves.
  struct Option {
    TileStep* tile_step = nullptr;
    Counts counts;
  };

  // What is known of a move's cost so far.
  struct Look {
    const CostCheck& too_dear;
    bool is_current = false;  // It comes from a look ahead at the present tile.
  };

  int kind_of(int question) const;
  bool may_probe(const Move& move) const;
  bool probe(const Move& move);
  bool mirrors_so_far(int group) const;
  bool is_mirror_image() const;
  template <class Search>
  void unless_jointly_pruned(const CostVector& bound, int kind, Search search);
  const HoldRule& rule_of(const Slot& slot) const;
  bool due(int operand, int loop) const;
  bool any_due() const;
  void pin(int loop);
  bool shapes_prune(const Move& move, int step) const;
  void descend(const Past& past);
  void start_moves(int operand, const Past& past);
  void fork(Move move, Look look);
  void cross_sequence(Move move, Look look, DimensionSet sequence, int dimension);
  void begin(Move move, Look look, DimensionSet dimensions);
  Counts counts_so_far(const Move& move, int step, int except) const;
  void grow(const Move& move, Look look, int step);
  void take_options(const Move& move, Look look, int step, std::size_t first, std::size_t end,
                    bool rising);
  bool lifts_the_mark_below(const Move& move, int dimension, const TileStep& tile_step) const;
  bool wants(const TileStep& tile_step, std::uint8_t gains) const;
  void slide(const Move& move, Look look);
  void take_slides(const Move& move, Look look, std::size_t first, std::size_t end);
  void slide_marks(const Move& move, int operand, const SlideAlong& along);
  void place(const Move& move);
  Past past_of(const Move& move) const;
  DimensionSet sliding_subsumes(const Slot& slot) const;

  PartialNest& nest_;
  const Space& space_;
  Lookahead& lookahead_;
  TransferBound transfers_;
  JointBound joint_;
  Gates gates_;
  Trail trail_;
  bool may_probe_ = false;
  int probes_ = 0;  // Under way, one inside the other.
  bool probe_has_ended_ = false;
  std::vector<Option> options_;  // Of the steps under way, each from its largest down.
  bool pins_marks_ = !space_.constraints.marks.empty();
  DimensionSet sequential_ = 0;
  std::vector<DimensionSet> reused_;  // Per operand.
};

}  // namespace tilewright::mapper
