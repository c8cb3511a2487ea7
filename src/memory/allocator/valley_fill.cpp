#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

#include "memory/allocator/heuristics.h"

namespace tilewright::packing {
namespace {

// Items as points (first, last) in a k-d tree.
class PointTree {
 public:
  struct Point {
    int first;
    int last;
    int rank;
    Count size;
  };
  static constexpr int kGone = std::numeric_limits<int>::max();

  explicit PointTree(std::vector<Point> points) : points_(std::move(points)) {
    while (leaves_ * kLeaf < points_.size()) leaves_ *= 2;
    nodes_.resize(2 * leaves_);
    points_.resize(leaves_ * kLeaf, kNoPoint);
    build(1, 0, points_.size(), false);
  }

  bool empty() const { return nodes_[1].rank == kGone; }
  std::int64_t take_visits() { return std::exchange(visits_, 0); }

  // The least rank of the points within [first, last] and no larger than `size`, or kGone.
  int find(int first, int last, Count size) {
    best_ = {first, last, kGone, size};
    search(1);
    return best_.rank;
  }

  void remove_found() {
    points_[found_] = kNoPoint;
    for (std::size_t node = leaves_ + found_ / kLeaf; node > 0; node /= 2) summarise(node);
  }

 private:
  static constexpr std::size_t kLeaf = 8;
  static constexpr Point kNoPoint{-1, kGone, kGone, kUnlimited};

  static Point merged(Point a, Point b) {
    return {std::max(a.first, b.first), std::min(a.last, b.last), std::min(a.rank, b.rank),
            std::min(a.size, b.size)};
  }

  void summarise(std::size_t node) {
    if (node < leaves_) {
      nodes_[node] = merged(nodes_[2 * node], nodes_[2 * node + 1]);
      return;
    }
    nodes_[node] = kNoPoint;
    for (std::size_t at = 0; at < kLeaf; ++at) {
      nodes_[node] = merged(nodes_[node], points_[(node - leaves_) * kLeaf + at]);
    }
  }

  void build(std::size_t node, std::size_t begin, std::size_t end, bool by_last) {
    if (node < leaves_) {
      const std::size_t middle = (begin + end) / 2;
      // As unsigned numbers, the points that only fill the tree come last on both axes.
      const auto key = [by_last](const Point& point) {
        return static_cast<unsigned>(by_last ? point.last : point.first);
      };
      std::ranges::nth_element(points_.begin() + begin, points_.begin() + middle,
                               points_.begin() + end, {}, key);
      build(2 * node, begin, middle, !by_last);
      build(2 * node + 1, middle, end, !by_last);
    }
    summarise(node);
  }

  bool promising(Point point) const {
    return point.first >= best_.first && point.last <= best_.last && point.rank < best_.rank &&
           point.size <= best_.size;
  }

  void search(std::size_t node) {
    ++visits_;
    if (!promising(nodes_[node])) return;
    if (node < leaves_) {
      const std::size_t better = 2 * node + (nodes_[2 * node + 1].rank < nodes_[2 * node].rank);
      search(better);
      search(better ^ 1);
      return;
    }
    for (std::size_t at = (node - leaves_) * kLeaf, end = at + kLeaf; at < end; ++at) {
      if (!promising(points_[at])) continue;
      best_.rank = points_[at].rank;
      found_ = at;
    }
  }

  std::vector<Point> points_;
  std::vector<Point> nodes_;  // The latest start, and the least of all else, below each.
  std::size_t leaves_ = 1;
  Point best_{};
  std::size_t found_ = 0;
  std::int64_t visits_ = 0;
};

// Stretches of equal height, each known by its first section.
class Skyline {
 public:
  explicit Skyline(int sections) : height_(sections, kNone), end_(sections), begin_(sections) {
    set(0, sections - 1, 0);
  }

  struct Stretch {
    int first;
    int last;
    Count height;
  };

  // The caller must then raise all or part of it.
  Stretch lowest() {
    while (height_[queue_.top().second] != queue_.top().first) queue_.pop();
    const auto [height, first] = queue_.top();
    queue_.pop();
    return {first, end_[first], height};
  }

  Count lower_neighbour(const Stretch& stretch) const {
    return std::min(left_of(stretch.first), right_of(stretch.last));
  }

  void raise(const Stretch& stretch, int first, int last, Count height) {
    height_[stretch.first] = kNone;
    if (stretch.first < first) set(stretch.first, first - 1, stretch.height);
    if (last < stretch.last) set(last + 1, stretch.last, stretch.height);
    if (left_of(first) == height) first = begin_[first - 1];
    if (right_of(last) == height) {
      height_[last + 1] = kNone;
      last = end_[last + 1];
    }
    set(first, last, height);
  }

 private:
  Count left_of(int first) const { return first > 0 ? height_[begin_[first - 1]] : kUnlimited; }
  Count right_of(int last) const {
    return last + 1 < std::ssize(height_) ? height_[last + 1] : kUnlimited;
  }

  void set(int first, int last, Count height) {
    if (height_[first] != height) queue_.emplace(height, first);
    height_[first] = height;
    end_[first] = last;
    begin_[last] = first;
  }

  std::vector<Count> height_;  // At a stretch's first section; kNone elsewhere.
  std::vector<int> end_;       // At its first section.
  std::vector<int> begin_;     // At its last section.
  using Entry = std::pair<Count, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

// The fixed items that the skyline has not yet passed.
class Obstacles {
 public:
  explicit Obstacles(const Packing& packing) : items_(by_offset(packing)), tree_(points()) {}

  std::int64_t take_visits() { return tree_.take_visits(); }

  // The lowest one that the item would meet if it stood on `floor`, which must never fall.
  const Item* in_the_way(const Item& item, Count floor) {
    for (int rank = 0; (rank = tree_.find(item.first, item.last, 0)) != PointTree::kGone;) {
      const Item* other = items_[rank];
      if (other->fixed >= align_up(floor, item.alignment) + item.size) break;
      if (other->fixed + other->size > floor) return other;
      tree_.remove_found();
    }
    return nullptr;
  }

 private:
  static std::vector<const Item*> by_offset(const Packing& packing) {
    std::vector<const Item*> fixed;
    for (const Item& item : packing.items) {
      if (item.is_fixed()) fixed.push_back(&item);
    }
    std::ranges::stable_sort(fixed, {}, &Item::fixed);
    return fixed;
  }

  // With its ends swapped, a life lies within every span that it meets.
  std::vector<PointTree::Point> points() const {
    std::vector<PointTree::Point> swapped;
    swapped.reserve(items_.size());
    for (int rank = 0; rank < std::ssize(items_); ++rank) {
      swapped.push_back({items_[rank]->last, items_[rank]->first, rank, 0});
    }
    return swapped;
  }

  std::vector<const Item*> items_;
  PointTree tree_;
};

// Where an obstacle blocks an item, so many smaller ones are tried beneath it.
constexpr int kTriesBeneath = 3;

}  // namespace

std::optional<Offsets> fill_valleys(const Packing& packing, std::span<const int> order,
                                    Budget& budget) {
  Offsets offsets(packing.items.size());
  std::vector<PointTree::Point> points;
  for (int rank = 0; rank < std::ssize(order); ++rank) {
    const Item& item = packing.items[order[rank]];
    offsets[order[rank]] = item.fixed;
    if (!item.is_fixed()) points.push_back({item.first, item.last, rank, item.size});
  }
  Skyline skyline(packing.sections);
  Obstacles obstacles(packing);
  PointTree waiting(std::move(points));
  const auto fill = [&](const Skyline::Stretch& valley) {
    const Item* obstacle = nullptr;
    for (int tries = 0; tries <= kTriesBeneath; ++tries) {
      const Count room = obstacle != nullptr ? obstacle->fixed - valley.height : kUnlimited;
      const int rank = waiting.find(valley.first, valley.last, room);
      if (rank == PointTree::kGone) break;
      const Item& item = packing.items[order[rank]];
      obstacle = obstacles.in_the_way(item, valley.height);
      if (obstacle != nullptr) continue;
      waiting.remove_found();
      offsets[order[rank]] = align_up(valley.height, item.alignment);
      return skyline.raise(valley, item.first, item.last, offsets[order[rank]] + item.size);
    }
    if (obstacle == nullptr) {
      return skyline.raise(valley, valley.first, valley.last, skyline.lower_neighbour(valley));
    }
    skyline.raise(valley, std::max(valley.first, obstacle->first),
                  std::min(valley.last, obstacle->last), obstacle->fixed + obstacle->size);
  };
  while (!waiting.empty()) {
    budget.spend(300 + 6 * (waiting.take_visits() + obstacles.take_visits()));
    if (budget.exhausted()) return std::nullopt;
    fill(skyline.lowest());
  }
  return offsets;
}

}  // namespace tilewright::packing
