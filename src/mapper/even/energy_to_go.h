#pragma once

// Bounds the energy of an even mapping's open links together, by the cheapest path through its
// levels (level_paths.h). The sum of their lower bounds lets every mark rise over all that it
// ignores, whatever the memories hold.
//
// A path pays for a link only what follows the parent's count. Deliveries across an array, and
// arrivals below one, stay at their lower bounds. So the bound depends only on each dimension's
// lanes between two memories, and unrollings that differ in their axes or folds share it.

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/unrolling_bound.h"
#include "mapper/even/level_memo.h"
#include "mapper/even/level_paths.h"

namespace tilewright::mapper {

class EnergyToGo {
 public:
  explicit EnergyToGo(const Space& space);

  // Turns to a leaf, and returns the least that its links cost beyond their lower bounds, or beyond
  // the counts `opened`. Empty where the bound does not hold or does not pay.
  std::optional<double> turn_to(std::span<const GroupUnrolling* const> unrolling,
                                const UnrollingBound& unrolling_bound,
                                std::span<const int> bypasses, Pruner& pruner,
                                std::span<const Counts> opened = {});

  // The same within a level, for the marks that have not closed. Marks go by operand, from the
  // compute unit upwards. `opened` are their least counts, and `trips` are per dimension.
  double excess(int level, MarkSet rising, std::span<const Counts> opened,
                std::span<const Count> trips, Pruner& pruner);

  // The paths may cost more than the searches that they spare, so they take only the work that
  // leaves earn: what a search took, or a fixed amount if there was no need for one.
  void note_search(std::int64_t work);
  void note_spared_search();

 private:
  struct Mark {
    PathMark path;
    int index = 0;  // In the order of the search.
    const PricedLink* link = nullptr;
    BoundContext context;
    bool priced = false;
    bool crosses = false;  // An array.
  };
  struct Tier {
    int last = 0;  // Its innermost level.
    LevelMemo::Key key;
    LevelPaths* paths = nullptr;  // Of the present leaf, once it is needed.
  };

  bool find_lanes(std::span<const GroupUnrolling* const> unrolling);
  void list_marks(const UnrollingBound& unrolling_bound, std::span<const int> bypasses);
  static void price(Mark& mark);
  static double paid(const Mark& mark, const Counts& least);
  void describe_tiers();
  LevelPaths& paths_of(std::size_t tier);
  double least(int level, MarkSet rising, const Digits& tile, Pruner& pruner);

  const Space& space_;
  bool holds_ = false;
  double credit_ = 0;  // The work that the paths may still take.

  std::optional<LevelPaths::Common> common_;
  std::vector<Digits> lanes_;  // Above each level; and last, all of them.
  std::vector<Mark> marks_;    // By parent.
  std::vector<Tier> tiers_;    // Outermost first.
  std::vector<int> tier_of_;   // Per level.
  // Of the innermost of several tiers, which differs most often, only the latest paths are kept.
  std::unordered_map<LevelMemo::Key, LevelPaths, LevelMemo::Hash> upper_paths_;
  std::optional<LevelPaths> lowest_paths_;
  LevelMemo::Key lowest_key_;
  std::unordered_map<LevelMemo::Key, double, LevelMemo::Hash> leaves_;
  LevelMemo::Key leaf_key_;
};

}  // namespace tilewright::mapper
