#pragma once

#include "memory/allocator/ranking.h"
#include "search/budget.h"

namespace tilewright::packing {

// An exact search for items that hold their first byte whenever they hold any, and share none.
//
// If any placement fits, one does in which every item rests on the floor or on another. The search
// builds that one from the bottom. It takes an item that can start lowest of all, and either places
// it there or defers it: a deferred item must come to rest on one that is not yet placed.
//
// - Each item has a least offset. In every section, the items that cannot start below some level
//   must fit between that level and the ceiling.
// - It works on the section with the fewest ways out, weighted by the failures seen there, and
//   restarts with another ranking of the items when it makes no headway.
// - Where no waiting item crosses a moment, the two sides are solved apart.
class StackSearch {
 public:
  static bool applies_to(const Packing& packing);

  explicit StackSearch(const Packing& packing);

  // Looks for a placement no higher than `ceiling`, and on success writes it to `offsets`.
  Outcome solve(Count ceiling, std::int64_t effort, Budget& budget, Offsets& offsets);

 private:
  struct Neighbour {
    int item;
    Count clearance;  // How far above this item's offset the neighbour must start, if it is above.
    Count depth;      // The clearance with the two exchanged.
  };
  struct Tenant {
    int item;
    Count bytes;
  };
  struct State {
    Count rest = 0;   // Where it would rest on the items placed so far.
    Count least = 0;  // Above `rest` if it is deferred.
    bool placed = false;
  };
  struct Section {
    std::vector<Tenant> tenants;  // The waiting ones come first, nearly sorted by least offset.
    int waiting = 0;
    int crossing = 0;  // Waiting items that are also in the next section.
    Count floor = 0;   // The least offset of any waiting item.
    Count load = 0;    // Of all its tenants.
    double weight = 1;
    bool stale = true;
  };
  // Sections [first, last] and the items that start in them.
  struct Scope {
    int first;
    int last;
  };
  struct Mark {
    std::size_t changes;
    std::size_t placements;
  };

  Outcome search(Scope scope);
  Outcome search_apart(Scope scope);
  std::vector<Scope> parts_of(Scope scope);
  int select(Scope scope);
  int tightest_section(Scope scope, Count floor);
  void blame(Section& section);
  bool propagate(Scope scope);
  bool lift_deferred(int item, Count lowest_top);
  bool refresh(Section& section);
  bool lift(int item, Count least);
  bool place(int item);
  bool defer(int item);
  bool exchangeable(int a, int b) const;
  bool precedes(int a, int b) const { return std::pair(rank_[a], a) < std::pair(rank_[b], b); }
  void touch(int item);
  void undo(Mark mark);
  void rerank();

  const Packing& packing_;
  std::vector<std::vector<Neighbour>> neighbours_;
  std::vector<int> first_item_;  // For each section, the first item that starts there or later.
  std::vector<State> states_;
  std::vector<Section> sections_;
  std::vector<std::pair<int, State>> changes_;
  std::vector<int> placements_;
  std::vector<double> rank_;
  bool hug_walls_ = false;  // Prefer items that reach the sides of their valley.
  std::vector<int> options_;
  std::vector<int> candidates_;
  Offsets solved_at_;  // Where each item was when a part that held it was last solved.
  Count ceiling_ = 0;
  Budget* budget_ = nullptr;
  std::int64_t until_ = 0;
  std::int64_t failures_left_ = 0;
  std::int64_t work_ = 0;
  unsigned runs_ = 0;
  double bump_ = 1;
  Random random_;
};

}  // namespace tilewright::packing
