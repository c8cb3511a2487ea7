#pragma once

// Lower bounds let every mark rise over all that its operand ignores. But of two marks one is the
// lower, and what it rises over swells the tile of the other.
//
// If the upper tile would be K times too large with those dimensions whole, they must be left
// with at least K trips above the lower mark, which moves K times its lower bound. The least sum of
// such excesses over all orders of the marks to come bounds their cost. A second bound takes one
// mark of each operand: the two lower ones swell the third together, so their trips multiply to K.

#include <array>
#include <optional>
#include <vector>

#include "mapper/bounds/halos.h"
#include "mapper/uneven/partial_nest.h"

namespace tilewright::mapper {

class Lookahead {
 public:
  explicit Lookahead(const PartialNest& nest);

  // From the next prepare() on.
  void count_halos(const Halos& halos) { halos_ = &halos; }
  // Once the partial nest has been laid out. Its open dimension groups may still take `lanes_left`,
  // per array group.
  void prepare(std::span<const double> lanes_left = {});

  bool useful() const { return useful_; }

  // A loop along which the next mark slides, which leaves one dimension group this tile.
  struct Sweep {
    int group;
    Tile* tile;
  };

  // No completion costs less. With `first`, that mark comes next and moves `counts`. With a
  // `sweep`, the other operands' marks stand above that. It stops at the first bound that the
  // pruner prunes. Empty when the marks do not fit.
  std::optional<CostVector> bound(const Slot* first = nullptr, const Counts& counts = {},
                                  const Sweep& sweep = {-1, nullptr});

  static constexpr int kOperands = 3;
  static constexpr int kMostMarks = 6;  // Of one operand.

  struct Trips {
    double whole = 1;
    double fraction = 1;  // Where a short last one counts for its share.

    static Trips for_need(double need, double limit);
    Trips& raise_to(const Trips& other) {
      return *this = {std::max(whole, other.whole), std::max(fraction, other.fraction)};
    }
  };
  // One component of a link's cost beyond its lower bound, over the trips left above its mark.
  struct Rise {
    double per_trip = 0;
    double per_copy = 0;  // Of its arrivals, which open dimension groups' lanes repeat as trips do.
    double base = 0;
    bool output = false;
    // Its lanes can sit out most of a short last trip, so its arrivals go by fractions of trips.
    bool fractional = false;
    double at(double trips, double copies) const {
      return output && trips < 2 ? 0 : std::max(0.0, per_trip * trips + per_copy * copies + base);
    }
    double copies(const Trips& trips) const { return fractional ? trips.fraction : trips.whole; }
    double at(const Trips& trips) const { return at(trips.whole, copies(trips)); }
  };
  // A mark to come.
  struct Mark {
    int slot = 0;
    int store = 0;
    double taken = 0;                  // Of its store, by the present tile.
    double limit = 0;                  // What the others leave it.
    double each = 0;                   // The room of an element.
    Spans needs{};                     // Of its store.
    std::array<Trips, 2> trips{};      // That a mark below it must leave, as in Spans.
    double most_of_both = 0;           // The product of the trips that both must leave.
    std::array<double, 2> unpooled{};  // As `trips`, were no open dimension group unrolled.
    double beside_windows = 0;         // The rest of its room, for each of their lanes.
    // The least traffic of the windows, with that of the dimensions that their operand ignores:
    // in this mark if they are its own, else in one below it.
    double window_traffic = 0;
  };
  // Sums over all marks, over all but the top ones, and over those in no level of the capacity
  // excess.
  struct alignas(16) Sums {
    double all = 0;
    double lower = 0;
    double in_no_level = 0;
    double unused = 0;
  };

  using Left = std::array<int, kOperands>;  // Per operand: so many of its uppermost marks.

  // What the latest bound() has worked out, for JointBound. It must not have pruned.
  bool squeezed() const { return squeezed_; }
  const CostVector& placed() const { return placed_; }
  const CostVector& in_levels() const { return in_levels_; }  // The capacity excess.
  const Left& left() const { return left_; }
  const Mark& mark(int operand, int from_top) const { return marks_[operand][from_top]; }
  double spare(int store) const { return std::max(0.0, spare_[store]); }
  // Null without windows.
  const Halos* halos() const { return window_operand_ < 0 ? nullptr : halos_; }
  // A mark's needs, for each element that the windows' dimension groups have in all its lanes.
  Spans beside_windows(const Mark& mark) const;
  // Makes the next two figures those of a weighted sum of the components that the space follows.
  void turn_to(const CostVector& weights);
  // With at least so much traffic in the windows.
  Rise rise_of(const Mark& mark, double window_traffic) const {
    return rise_of(mark, turned_to_.data(), window_traffic);
  }
  // Of the lowest of an operand's marks that are left, below all the others.
  double excess_below(int operand, const Left& left) const {
    const auto& below = excess_[operand][left[operand] - 1];
    return std::max(below[0][left[(operand + 1) % kOperands]],
                    below[1][left[(operand + 2) % kOperands]]);
  }
  int state_of(const Left& left) const {
    return left[0] + (left_[0] + 1) * (left[1] + (left_[1] + 1) * left[2]);
  }
  double weight_of(const Slot& slot) const {
    return &slot == widened_ ? slot.link->weights[1] : slot.weight;
  }
  bool counts_shares() const { return footprints_scale_; }

 private:
  // What the dimension groups of the windows make of a slot.
  struct Windows {
    double lanes = 1;     // That share its tile.
    double per_down = 1;  // The reciprocals of its lower bounds.
    double per_arrival = 1;
  };

  Tile& tile_of(const Slot& slot, int group) const {
    return group == sweep_.group && slot.operand != first_->operand ? *sweep_.tile
                                                                    : nest_.tile(group);
  }
  Counts per_trip(const Slot& slot, bool& fractional) const;
  bool cannot_spill(const Slot& slot) const;
  double lanes_apart(int served_by, int not_served_by) const;
  void measure(const Slot& slot, Mark& mark) const;
  void prepare_windows();
  double window_traffic(const Slot& slot, double share) const;
  Rise rise_of(const Mark& mark, const Rise* rises, double window_traffic = 0) const;
  double most_final(int slot) const;
  bool list_marks(const Slot* first);
  bool is_squeezed();
  Sums least_over_orders(const Rise* rises);
  double least_jointly(const Rise* rises, int depth) const;

  const PartialNest& nest_;
  const Space& space_;
  const Halos* halos_ = nullptr;
  const Slot* first_ = nullptr;    // Of the latest bound.
  const Slot* widened_ = nullptr;  // The next mark makes this one hold partial sums.
  Sweep sweep_{-1, nullptr};
  std::uint32_t window_groups_ = 0;
  int window_operand_ = -1;
  std::vector<Windows> windows_;  // Per slot.
  bool useful_ = false;
  bool halos_add_ = false;  // To the latest bound.
  bool outputs_add_up_ = true;
  bool footprints_scale_ = true;  // A share of a dimension takes at least that share of its room.
  std::span<const double> lanes_left_;
  std::vector<Rise> rises_;    // Per component and slot.
  std::vector<double> spare_;  // Per store.
  Left left_{};
  bool squeezed_ = false;
  CostVector placed_;
  CostVector in_levels_;
  std::vector<Rise> turned_to_;  // Per slot.
  // Of each mark, below so many marks of the next operand and of the one after.
  std::array<std::array<std::array<std::array<double, kMostMarks + 1>, 2>, kMostMarks>, kOperands>
      excess_{};
  std::array<std::array<Mark, kMostMarks>, kOperands> marks_;  // Per operand, from the top down.
  std::int64_t calls_ = 0;
  // Per component: the calls since it last raised the score.
  std::array<std::int64_t, CostVector::kSize> idle_{};
  std::vector<Sums> best_;  // Per set of marks to come.
};

}  // namespace tilewright::mapper
