#include "brute_force.h"

#include <algorithm>

namespace tilewright {
namespace {

struct TooMany {};

// Builds nests from the inside out.
class Enumerator {
 public:
  Enumerator(const MapRequest& request, int most, const std::function<void(const Nest&)>& visit)
      : problem_(request.problem),
        layer_(problem_.layer),
        constraints_(request.constraints),
        left_(most),
        visit_(visit),
        operands_(static_cast<int>(layer_.operands.size())),
        dimensions_(static_cast<int>(layer_.dimensions.size())),
        to_place_(operands_) {
    for (const Dimension& dimension : layer_.dimensions) trips_.push_back(dimension.size);
    for (const Array& array : problem_.arrays) positions_.push_back(array.size);
  }

  void choose_paths(int operand, std::size_t holder) {
    if (operand == operands_) return unroll_innermost(0);
    const std::vector<int> holders = problem_.holders(operand);
    if (holder == holders.size()) return choose_paths(operand + 1, 1);
    if (constraints_.bypass) choose_paths(operand, holder + 1);
    to_place_[operand].push_back(holders[holder]);
    choose_paths(operand, holder + 1);
    to_place_[operand].pop_back();
  }

 private:
  struct Placed {
    int operand;
    int memory;
    int loops_below;
    bool slides;
  };
  using Next = std::function<void()>;

  void each_loop(int d, int array, const Next& next) {
    const Count trips = trips_[d];
    const Count positions = array == kInTime ? trips : positions_[array];
    for (Count factor = 2; factor <= std::min(trips, positions); ++factor) {
      if (constraints_.divisors && trips % factor != 0) continue;
      loops_.push_back({d, factor, array});
      trips_[d] = ceil_div(trips, factor);
      if (array != kInTime) positions_[array] = positions / factor;
      next();
      loops_.pop_back();
    }
    trips_[d] = trips;
    if (array != kInTime) positions_[array] = positions;
  }

  // Lanes matter only among the loops of their own dimension, so they follow those directly.
  void unroll(int d, int previous, const Next& next) {
    next();
    for (int a = 0; a < std::ssize(positions_) && !layer_.dimensions[d].sequential; ++a) {
      if (a != previous) each_loop(d, a, [&] { unroll(d, a, next); });
    }
  }

  void unroll_innermost(int d) {
    if (d == dimensions_) return add_loop();
    unroll(d, kInTime, [&] { unroll_innermost(d + 1); });
  }

  void add_loop() {
    bool free_left = false;
    for (int d = 0; d < dimensions_; ++d)
      free_left = free_left || (trips_[d] > 1 && !layer_.dimensions[d].sequential);
    if (std::ranges::max(trips_) == 1) return emit();
    for (int d = 0; d < dimensions_; ++d) {
      if (trips_[d] == 1 || (free_left && layer_.dimensions[d].sequential)) continue;
      place_marks(0, d,
                  [&] { each_loop(d, kInTime, [&] { unroll(d, kInTime, [&] { add_loop(); }); }); });
    }
  }

  // Any operands' next marks, below a loop over `d`.
  void place_marks(int operand, int d, const Next& next) {
    if (operand == operands_) return next();
    place_marks(operand + 1, d, next);
    if (to_place_[operand].empty()) return;
    const int memory = to_place_[operand].back();
    const Index* index = layer_.operands[operand].index_with(d);
    to_place_[operand].pop_back();
    for (const bool slides : {false, true}) {
      if (slides && (index == nullptr || index->terms.size() < 2 ||
                     !problem_.memories[memory].assume.keeps_overlap)) {
        continue;
      }
      marks_.push_back({operand, memory, static_cast<int>(loops_.size()), slides});
      place_marks(operand, d, next);
      marks_.pop_back();
    }
    to_place_[operand].push_back(memory);
  }

  // The marks that are left stand above every loop.
  void emit() {
    if (--left_ < 0) throw TooMany{};
    if (!visit_) return;
    Nest nest{.loops = {loops_.rbegin(), loops_.rend()}};
    for (int o = 0; o < operands_; ++o) {
      nest.marks.push_back({{problem_.holders(o).front(), 0}});
      for (const int memory : to_place_[o]) nest.marks[o].push_back({memory, 0});
    }
    for (auto mark = marks_.rbegin(); mark != marks_.rend(); ++mark) {
      nest.marks[mark->operand].push_back(
          {mark->memory, static_cast<int>(loops_.size()) - mark->loops_below, mark->slides});
    }
    visit_(nest);
  }

  const Problem& problem_;
  const Layer& layer_;
  const Constraints& constraints_;
  int left_;
  const std::function<void(const Nest&)>& visit_;
  int operands_;
  int dimensions_;
  std::vector<Count> trips_;                // Per dimension: what is left.
  std::vector<Count> positions_;            // Per array, likewise.
  std::vector<std::vector<int>> to_place_;  // Per operand, from the top down.
  std::vector<NestLoop> loops_;             // Innermost first, as are the marks.
  std::vector<Placed> marks_;
};

}  // namespace

bool for_each_nest(const MapRequest& request, int most,
                   const std::function<void(const Nest&)>& visit) {
  try {
    Enumerator(request, most, visit).choose_paths(0, 1);
  } catch (const TooMany&) {
    return false;
  }
  return true;
}

}  // namespace tilewright
