#include "mapper/bounds/pooled_problem.h"

#include <algorithm>
#include <bit>

namespace tilewright::mapper {

// The moves of the chain search, over choices of extent in place of factors.
class PooledProblem::Search {
 public:
  Search(PooledProblem& problem, std::span<const PooledMark> marks, std::int64_t most_work,
         Pruner& pruner)
      : problem_(problem),
        space_(problem.space_),
        marks_(marks),
        pruner_(pruner),
        work_left_(most_work),
        choices_(space_.dimensions()),
        free_(space_.capacities) {
    for (std::size_t i = 0; i < marks.size(); ++i) {
      lower_bounds_[i] = 1;
      positions_[i].resize(space_.dimensions());
      for (const PooledTiles::Factor& factor : problem.tiles_.factors(marks[i].operand)) {
        lower_bounds_[i] *= factor.distinct;
        std::ptrdiff_t stride = factor.entries.size() > 1 ? 1 : 0;
        for (auto d = factor.dimensions.rbegin(); d != factor.dimensions.rend(); ++d) {
          positions_[i][*d] = {cursors_[i].size(), stride};
          stride *= problem.tiles_.choices(*d);
        }
        cursors_[i].push_back({factor.entries.data(), factor.set});
      }
      cursors_[i].push_back({&kOne, 0});  // So that every position has a cursor.
      for (const bool partial : {false, true}) {
        weights_[i][partial ? 1 : 0] = least_footprint_per_element(space_.problem, marks[i].memory,
                                                                   marks[i].operand, partial) /
                                       marks[i].lanes;
      }
    }
    point_ = lower_bounds_;
  }

  // Finds the placements that no other beats in all these components, starting from those found
  // before. False when the work runs out.
  bool solve(std::span<const int> components) {
    components_ = components;
    for (std::size_t n = 0; n < components.size(); ++n) {
      for (std::size_t i = 0; i < marks_.size(); ++i) {
        for (const bool partial : {false, true}) {
          const LinkPrice& price = marks_[i].link->price[partial ? 2 : 0];
          prices_[n][i][partial ? 1 : 0] =
              (price.arrivals + price.down + price.up).values[components[n]];
        }
      }
    }
    front_.clear();
    for (const CostVector& cost : found_) offer(cost);
    if (fits(kNoMove)) descend();
    found_.insert(found_.end(), front_.begin(), front_.end());
    return work_left_ >= 0;
  }

  const std::vector<CostVector>& front() const { return front_; }

  bool has_found(const CostVector& cost, std::span<const int> components) {
    components_ = components;
    return std::ranges::any_of(found_, [&](const CostVector& own) { return covers(own, cost); });
  }

 private:
  using Entry = PooledTiles::Entry;
  // Where the present choices put a factor.
  struct Cursor {
    const Entry* entry;
    DimensionSet set;
  };
  // What one more in a dimension's choice does to a mark's cursors.
  struct Position {
    std::size_t cursor = 0;
    std::ptrdiff_t stride = 0;
  };
  using Footprints = std::array<double, kMaxPooledMarks>;
  using Point = std::array<double, kMaxPooledMarks>;  // The elements that cross each mark.
  struct Move {
    int mark = -1;
    DimensionSet slides = 0;
    std::array<int, kMaxDimensions> start{};  // The choices before it, of those dimensions.
  };
  static const Move kNoMove;
  static constexpr Entry kOne{1, 1};

  void choose(int d, int choice) {
    for (std::size_t i = 0; i < marks_.size(); ++i) {
      cursors_[i][positions_[i][d].cursor].entry +=
          (choice - choices_[d]) * positions_[i][d].stride;
    }
    choices_[d] = choice;
  }

  // With the open dimensions whole.
  double traffic(int mark, DimensionSet open = 0) const {
    double product = 1;
    for (const Cursor& cursor : cursors_[mark]) product *= whole(mark, cursor, open).traffic;
    return product;
  }

  const Entry& whole(int mark, const Cursor& cursor, DimensionSet dimensions) const {
    const Entry* entry = cursor.entry;
    for (DimensionSet left = cursor.set & dimensions; left != 0; left &= left - 1) {
      const int d = std::countr_zero(left);
      entry += (problem_.tiles_.choices(d) - 1 - choices_[d]) * positions_[mark][d].stride;
    }
    return *entry;
  }

  double footprint(int mark, const Cursor* except = nullptr) const {
    double product = 1;
    for (const Cursor& cursor : cursors_[mark])
      product *= &cursor == except ? 1 : cursor.entry->footprint;
    return product;
  }

  // A window that slides along the last of its move's loops needs the room of the tile below it.
  double footprint_in_move(int mark, const Move& move) const {
    const double whole = footprint(mark);
    double least = whole;
    for (DimensionSet left = mark == move.mark ? move.slides : 0; left != 0; left &= left - 1) {
      const int d = std::countr_zero(left);
      const auto& [cursor, stride] = positions_[mark][d];
      const Entry* entry = cursors_[mark][cursor].entry;
      if (choices_[d] == move.start[d] || whole == 0) continue;
      least = std::min(least, whole / entry->footprint *
                                  entry[(move.start[d] - choices_[d]) * stride].footprint);
    }
    return least;
  }

  double weighed(int mark, double footprint, bool spills) const {
    return footprint * weights_[mark][spills || footprint > marks_[mark].most_final ? 1 : 0];
  }

  bool fits(const Footprints& footprints) const {
    Footprints needed{};
    for (int i = 0; i < std::ssize(marks_); ++i) {
      if (has(placed_, i)) continue;
      double together = needed[i] = weighed(i, footprints[i], false);
      for (int j = 0; j < i; ++j) {
        if (marks_[j].memory == marks_[i].memory) together += needed[j];
      }
      if (together > free_[marks_[i].memory] * (1 + kRounding)) return false;
    }
    return true;
  }

  bool fits(const Move& move) const {
    Footprints footprints{};
    for (int i = 0; i < std::ssize(marks_); ++i)
      footprints[i] = has(placed_, i) ? 0 : footprint_in_move(i, move);
    return fits(footprints);
  }

  bool covers(const CostVector& a, const CostVector& b) const {
    return std::ranges::all_of(components_, [&](int c) { return a.values[c] <= b.values[c]; });
  }

  void offer(const CostVector& cost) {
    if (std::ranges::any_of(front_, [&](const CostVector& own) { return covers(own, cost); }))
      return;
    std::erase_if(front_, [&](const CostVector& own) { return covers(cost, own); });
    front_.push_back(cost);
  }

  // Judged without what rounding adds.
  bool is_beaten(const Point& point) {
    for (std::size_t n = 0; n < components_.size(); ++n) {
      double cost = 0;
      for (std::size_t i = 0; i < marks_.size(); ++i) {
        const bool partial = marks_[i].operand == 0 && point[i] > marks_[i].outputs;
        cost += prices_[n][i][partial ? 1 : 0] * point[i];
      }
      cost_.values[components_[n]] = cost * (1 + kRounding / 100);
    }
    return std::ranges::any_of(front_, [&](const CostVector& own) { return covers(own, cost_); });
  }

  bool wanted() {
    pruner_.tick();
    return --work_left_ >= 0 && !is_beaten(point_);
  }

  // While one mark grows below two others. Whichever of those is the lower must leave as many trips
  // as the other's tile would be too large, were it to span all that the lower one ignores.
  bool is_squeezed(const Move& move) {
    const int growing = move.mark;
    if (placed_ != 0 || marks_.size() != kMaxPooledMarks) return false;
    const double taken = weighed(growing, footprint_in_move(growing, move), false);
    for (const int step : {1, 2}) {
      const int lower = (growing + step) % kMaxPooledMarks;
      const int upper = (growing + 2 * step) % kMaxPooledMarks;
      const int memory = marks_[upper].memory;
      double free = free_[memory] - (marks_[growing].memory == memory ? taken : 0);
      if (marks_[lower].memory == memory) free -= weighed(lower, footprint(lower), false);
      double spanning = weighed(upper, 1, false);
      const DimensionSet ignored = space_.ignored[marks_[lower].operand];
      for (const Cursor& cursor : cursors_[upper])
        spanning *= whole(upper, cursor, ignored).footprint;
      Point point = point_;
      if (spanning > free) point[lower] *= std::ceil(spanning / free * (1 - 1e-9));
      if (free < 0 || is_beaten(point)) continue;
      return false;
    }
    return true;
  }

  void descend() {
    if (std::popcount(placed_) == std::ssize(marks_)) {
      CostVector cost;
      for (std::size_t i = 0; i < marks_.size(); ++i)
        cost.add(marks_[i].link->cost({point_[i], point_[i], point_[i]}, marks_[i].outputs));
      return offer(cost);
    }
    for (int i = 0; i < std::ssize(marks_); ++i) {
      if (has(placed_, i)) continue;
      const int operand = marks_[i].operand;
      Move move{i};
      if (slides_windows(space_.problem.memories[marks_[i].memory])) {
        move.slides = space_.windowed[operand];
      }
      if (move.slides != 0) std::ranges::copy(choices_, move.start.begin());
      grow(move, space_.ignored[operand] | space_.windowed[operand]);
      point_[i] = lower_bounds_[i];
    }
  }

  // The last choice of a dimension's extent with which the marks to come still fit.
  int largest_fit(const Move& move, int d) {
    const int start = choices_[d];
    const bool slides = has(move.slides, d);
    Footprints others{};
    for (int i = 0; !slides && i < std::ssize(marks_); ++i) {
      if (!has(placed_, i)) others[i] = footprint(i, &cursors_[i][positions_[i][d].cursor]);
    }
    const auto fits_with = [&](int choice) {
      if (slides) {
        choose(d, choice);
        return fits(move);
      }
      Footprints footprints = others;
      for (std::size_t i = 0; i < marks_.size(); ++i) {
        const auto& [cursor, stride] = positions_[i][d];
        footprints[i] *= cursors_[i][cursor].entry[(choice - start) * stride].footprint;
      }
      return fits(footprints);
    };
    int low = start;
    int high = problem_.tiles_.choices(d) - 1;
    for (int middle = high; low < high; middle = (low + high + 1) / 2) {
      if (fits_with(middle)) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  // Ignored dimensions come first. Larger extents move no more, so once one is not wanted, no
  // smaller one is.
  void grow(const Move& move, DimensionSet left) {
    if (left == 0) return place(move);
    const int d = *std::ranges::find_if(problem_.turns_[marks_[move.mark].operand],
                                        [&](int own) { return has(left, own); });
    left &= ~(1U << d);
    const int start = choices_[d];
    if (start + 1 == problem_.tiles_.choices(d)) return grow(move, left);
    for (int choice = largest_fit(move, d); choice >= start; --choice) {
      choose(d, choice);
      point_[move.mark] = traffic(move.mark, left);
      if (!wanted()) break;
      if (!is_squeezed(move)) grow(move, left);
    }
    choose(d, start);
  }

  void place(const Move& move) {
    const int mark = move.mark;
    point_[mark] = traffic(mark);
    if (!wanted()) return;
    const bool spills = marks_[mark].operand == 0 && point_[mark] > lower_bounds_[mark] &&
                        !pays_short_tiles_in_full(space_.problem);
    double& free = free_[marks_[mark].memory];
    const double before = free;
    free -= weighed(mark, footprint_in_move(mark, move), spills);
    placed_ |= 1U << mark;
    if (free >= -kRounding * before && fits(kNoMove)) descend();
    placed_ &= ~(1U << mark);
    free = before;
  }

  PooledProblem& problem_;
  const Space& space_;
  std::span<const PooledMark> marks_;
  Pruner& pruner_;
  std::int64_t work_left_;
  std::span<const int> components_;
  std::vector<int> choices_;
  std::array<std::vector<Cursor>, kMaxPooledMarks> cursors_;
  std::array<std::vector<Position>, kMaxPooledMarks> positions_;  // Per dimension.
  std::vector<double> free_;
  using PerMark = std::array<std::array<double, 2>, kMaxPooledMarks>;  // Final and partial.
  PerMark weights_{};
  std::array<PerMark, CostVector::kSize> prices_{};  // As components_.
  Point lower_bounds_{};
  Point point_{};
  std::uint32_t placed_ = 0;
  CostVector cost_;
  std::vector<CostVector> front_;
  std::vector<CostVector> found_;
};

const PooledProblem::Search::Move PooledProblem::Search::kNoMove;

// A window's traffic is known once its dimensions are, so they follow one another.
PooledProblem::PooledProblem(const Space& space, PooledTiles& tiles)
    : space_(space), tiles_(tiles) {
  const Layer& layer = space.problem.layer;
  for (int o = 0; o < space.operands(); ++o) {
    std::vector<int>& turns = turns_.emplace_back();
    for (int d = 0; d < space.dimensions(); ++d) {
      if (has(space.ignored[o], d)) turns.push_back(d);
    }
    for (const Index& index : layer.operands[o].indices) {
      const std::ptrdiff_t first = std::ssize(turns);
      for (const Term& term : index.terms) turns.push_back(term.dimension);
      std::ranges::stable_sort(turns.begin() + first, turns.end(), {},
                               [&](int d) { return layer.dimensions[d].size; });
    }
  }
}

std::optional<PooledFront> PooledProblem::solve(std::span<const PooledMark> marks, bool whole,
                                                std::int64_t most_work, Pruner& pruner) {
  Search search(*this, marks, most_work, pruner);
  CostVector corner;
  for (const int& component : space_.followed) {
    if (!search.solve({&component, 1})) return std::nullopt;
    if (search.front().empty()) return PooledFront{{}, true};
    corner.values[component] = search.front().front().values[component];
  }
  const bool reached = search.has_found(corner, space_.followed);
  if (reached || !whole) return PooledFront{{corner}, reached};
  if (!search.solve(space_.followed)) return std::nullopt;
  PooledFront front{{}, true};
  for (const CostVector& cost : search.front()) {
    CostVector& point = front.points.emplace_back();
    for (const int component : space_.followed) point.values[component] = cost.values[component];
  }
  return front;
}

}  // namespace tilewright::mapper
