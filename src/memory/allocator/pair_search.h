#pragma once

#include "memory/allocator/ranking.h"
#include "search/budget.h"

namespace tilewright::packing {

// An exact search that handles every kind of constraint.
//
// Each pair of items that meet allows a few ranges for the difference of their offsets: below,
// above, and perhaps in place or in a window. With a range chosen for some pairs, the least offsets
// follow as longest paths. The search takes a pair that still collides there and tries its ranges.
// A failure is one path that ends above the ceiling, so it names the few choices that caused it:
// the search jumps back to the last of them, and never makes them together again.
class PairSearch {
 public:
  explicit PairSearch(const Packing& packing);

  // Looks for a placement no higher than `ceiling`. It tries the choices of `offsets` first, and
  // overwrites them on success.
  Outcome solve(Count ceiling, std::int64_t effort, Budget& budget, Offsets& offsets);

 private:
  // One range for the offset of a pair's item minus that of its other.
  struct Choice {
    int pair;
    Range range;
  };
  struct Pair {
    int item;
    int other;
    int choices_begin;
    int choices_end;
    int chosen = -1;
    int favourite = -1;
    double activity = 0;
  };
  // The offset of `to` is at least `gap` more than that of the edge's source.
  struct Edge {
    int to;
    Count gap;
    int choice;
  };
  // One rise of an item's least offset.
  struct Rise {
    int item;
    Count before;
    int previous;  // The item's rise before this one, or -1.
    int cause;     // The rise of the edge's source, or -1 if that is where it started.
    Edge edge;
  };
  struct Level {
    int pair;
    std::vector<int> untried;  // The best last.
    std::vector<int> blame;    // The earlier choices that made those tried fail.
    std::size_t rises;
  };

  void add_pair(int item, int other, std::vector<Range>& forbidden);
  int choice_at(const Pair& pair, const Offsets& offsets) const;
  int next_pair();
  void open(int pair);
  bool choose(int choice);
  bool forbidden_by_nogood(int choice);
  bool add_edge(int from, const Edge& edge);
  bool raise(int from, const Edge& edge, int source, std::size_t first_rise);
  void retract(const Level& level);
  bool backtrack();
  void learn();
  void restart();

  const Packing& packing_;
  std::vector<Pair> pairs_;
  std::vector<Choice> choices_;
  std::vector<std::vector<Edge>> edges_;
  Offsets least_;
  std::vector<int> last_rise_;
  std::vector<Rise> rises_;
  std::vector<Level> levels_;
  std::vector<int> conflict_;  // Choices that cannot hold together.
  std::vector<std::vector<int>> nogoods_;
  std::vector<std::vector<int>> watchers_;  // For each choice, the nogoods that wait for it.
  Count ceiling_ = 0;
  double bump_ = 1;
  std::int64_t work_ = 0;
  bool overrun_ = false;
};

}  // namespace tilewright::packing
