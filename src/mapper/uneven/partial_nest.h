#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mapper/bounds/capacity_bound.h"
#include "mapper/tables/surcharge.h"
#include "mapper/uneven/loop_order.h"

namespace tilewright::mapper {

// A mark that the chosen paths call for, with the link above it.
struct Slot {
  const PricedLink* link = nullptr;
  int operand = 0;
  int store = 0;  // In Draft::free_.
  double weight =
      0;  // What one element takes of the store; a lower bound until the mark below stands.
  CostVector floor;
  bool top = false;  // Its link leaves the operand's top memory.
  int tier = -1;     // Of the overflow bound.

  FloorContext context;
  CostVector least_surcharge;
  // The dimensions in which it or a slot above it can gain by a factor that is not tight.
  DimensionSet idles_lanes = 0;
  DimensionSet fits_shapes = 0;

  // Once it stands:
  int loops_below = 0;
  bool slides = false;
  Counts counts;
  Slide slide;  // With the dimension in place of its member.
  Counts slid;  // The factor of that dimension's strand.

  // The energy beyond its floor, were its link to move at least so much.
  double excess_energy(const Counts& least) const {
    return std::max(0.0, link->energy_floor(least, context) - floor.energy());
  }
};

// The loop along which a mark slides: the next one to be added.
struct SlideAlong {
  int dimension = -1;
  Growth* growth = nullptr;
  const Counts* counts = nullptr;  // One of its front; null for the least of them all.
};

// A nest under construction, from the inside out, for one unrolling and one path per operand.
// A search adds loops and places marks, and takes them back in the reverse order.
// bound() never exceeds the cost of any way to finish it.
class Draft {
 public:
  Draft(const Space& space, TileTables& tables);

  // `unrolling` is per strand. All three must outlive their use here.
  // Strands that are open count as not unrolled, and such a draft can only be laid out.
  void set_unrolling(std::span<const StrandUnrolling* const> unrolling,
                     std::span<const NestLoop> unrolled, const Outlook& outlook, Judge& judge,
                     std::uint32_t open_strands = 0);
  // Lists the marks to come, for a look ahead.
  void lay_out(std::span<const int> paths, const Overflows& overflows);
  // Starts afresh. False when even the smallest tiles do not fit.
  bool start(std::span<const int> paths, const Overflows& overflows);

  const Space& space() const { return space_; }
  Judge& judge() const { return *judge_; }
  const Outlook& outlook() const { return *outlook_; }
  std::uint32_t open_strands() const { return open_strands_; }
  const Pace& pace() const { return pace_; }
  std::span<const int> stores() const { return store_memories_; }  // Their memories.
  LoopOrder& order() const { return *order_; }                     // Under `ports` timing.

  // An operand's slots run from the compute unit upwards, from next_slot() to end_slot().
  const Slot& slot(int index) const { return slots_[index]; }
  int next_slot(int operand) const { return next_[operand]; }
  int end_slot(int operand) const { return end_[operand]; }
  bool finished() const { return placed_.size() == slots_.size(); }

  bool overgrown() const { return all_tables_.overgrown(); }
  TileTable& table(int strand) const { return *tables_[strand]; }
  Tile& tile(int strand) const { return *tiles_[strand]; }
  std::span<Tile* const> tiles() const { return tiles_; }
  const DimensionUnrolling& unrolling_of(int dimension) const {
    const Seat& seat = space_.seats[dimension];
    return *tables_[seat.strand]->unrolling().dimensions[seat.member];
  }
  Count trips(int dimension) const {
    return tiles_[space_.seats[dimension].strand]->trips[space_.seats[dimension].member];
  }
  // Of a loop's dimension, before the loop was added.
  Count trips_below(int loop) const {
    return tiles_before_[loop]->trips[space_.seats[loops_[loop].dimension].member];
  }
  std::vector<Growth>& growths(int dimension) const {
    const Seat& seat = space_.seats[dimension];
    return tables_[seat.strand]->growths(*tiles_[seat.strand], seat.member);
  }
  Tile* grown(int dimension, Growth& growth) const {
    const Seat& seat = space_.seats[dimension];
    return tables_[seat.strand]->grown(*tiles_[seat.strand], seat.member, growth);
  }
  // For a factor that need not be tight.
  Growth growth_by(int dimension, Count factor) const;
  std::span<const NestLoop> loops() const { return loops_; }  // In time, innermost first.

  void add_loop(int dimension, Growth& growth);
  void remove_loop();
  // The loops so far keep their order.
  void pin_loops() { pinned_ = static_cast<int>(loops_.size()); }
  int pinned() const { return pinned_; }

  // Whether every mark still to come fits around the present tile. Tiles only grow.
  bool fits() const;

  // Whether a mark placed now could slide along a dimension, were that the next loop.
  bool may_slide(const Slot& slot, int dimension) const;
  // One strand's factor of the link above a mark placed now.
  const Counts& crossing(const Slot& slot, int strand) const {
    return tables_[strand]->crossing(*tiles_[strand], slot.link->shape).counts;
  }
  const SlidingCrossing& sliding(const Slot& slot, int dimension, Growth& growth) const;
  // The gains that the marks to come can have from a dimension's factors.
  std::uint8_t gains_to_come(int dimension) const;

  // One strand's part of a mark that stands.
  Tile& tile_at(int slot, int strand) const { return *tiles_at_[slot * tiles_.size() + strand]; }
  const Counts& counts_at(int slot, int strand) const;
  const StrandShapes& shapes_at(int slot, int strand) const;

  // Places an operand's next mark above the loops so far.
  void place(int operand, const SlideAlong& slide = {});
  void take_back();

  const CostVector& total() const { return total_; }  // Placed costs and the others' floors.
  // What a tier's links must still add to that.
  const CostVector& overflow(int tier) const { return overflow_[tier]; }
  double free(int store) const { return free_[store]; }
  CostVector bound() const { return total_ + overflow_[0] + overflow_[1]; }
  // What the bound would be if a slot's link moved at least `counts`.
  CostVector bound_with(const Slot& slot, const Counts& counts) const;
  // The same with its surcharge, were the mark to have the present tiles of all but `open` strands.
  CostVector bound_with_shapes(const Slot& slot, std::uint32_t open) const;
  bool prunes(const CostVector& bound) const { return judge_->prunes(pace_.score(bound)); }

  // With every mark placed: adds the loops that remain, and offers the nest wherever its lanes
  // may best stand.
  void finish();

 private:
  struct Undo {
    int slot;
    CostVector total;
    std::array<CostVector, kTiers> overflow;
    double free;
    double top_free;
    double weight_above;
  };

  int store_of(int memory);
  void add_slots(int operand, const Path& path, const Overflows& overflows);
  void note_gains();
  void stop_held_sums(NestOutline& outline) const;
  CostVector surcharge_at(int slot);
  bool start_order(NestOutline& outline);
  void score(NestOutline outline);

  const Space& space_;
  TileTables& all_tables_;
  std::span<const NestLoop> unrolled_;
  const Outlook* outlook_ = nullptr;
  Judge* judge_ = nullptr;
  std::uint32_t open_strands_ = 0;
  Pace pace_;
  std::vector<TileTable*> tables_;  // Per strand, as is the next.
  std::vector<Tile*> tiles_;
  std::vector<int> next_;  // Per operand, as is the next.
  std::vector<int> end_;
  std::vector<Slot> slots_;
  std::vector<int> store_memories_;
  std::vector<double> free_;  // Of the memories in use, less the marks placed.
  int output_top_store_ = 0;
  double output_top_weight_ = 0;
  CostVector total_;
  std::array<CostVector, kTiers> overflow_;
  std::vector<NestLoop> loops_;
  std::vector<Tile*> tiles_before_;  // Per loop.
  std::vector<Undo> placed_;
  std::vector<Tile*> tiles_at_;  // Per slot and strand, once it stands.
  int pinned_ = 0;
  mutable std::vector<const StrandShapes*> shapes_;  // Per strand.
  std::unique_ptr<LoopOrder> order_;
  mutable std::vector<double> needed_;
};

}  // namespace tilewright::mapper
