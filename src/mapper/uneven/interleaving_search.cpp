#include "mapper/uneven/interleaving_search.h"

#include <algorithm>
#include <cmath>

#include "mapper/uneven/partial_nest.h"
#include "model/traffic/rows.h"

namespace tilewright::mapper {
namespace {

constexpr int kWorkOfLink = 3;

// A chain that comes up so often has its options listed in full, and kept.
constexpr int kMeetingsToRemember = 3;

// With all else that its interleavings decide.
struct Option : InterleavedStrand {
  std::vector<double> amounts;   // No cost falls as one of these rises.
  std::vector<Count> shapes;     // These may move a cost either way.
  bool has_least_shapes = true;  // Those that the draft has paid for.

  bool covers(const Option& other) const {
    return shapes == other.shapes && std::ranges::equal(amounts, other.amounts, std::less_equal{});
  }
};

void append(const std::vector<Bin>& bins, std::vector<Count>& shapes) {
  shapes.push_back(std::ssize(bins));
  for (const Bin& bin : bins) shapes.insert(shapes.end(), {bin.elements, bin.transfers});
}

void append(const Shapes& own, std::vector<Count>& shapes) {
  for (const AxisShapes& axis : own.axes) {
    shapes.insert(shapes.end(), {axis.transfers, axis.indices, axis.wholes});
    append(axis.runs, shapes);
  }
}

bool are_equal(const Shapes& a, const Shapes& b) {
  std::array<std::vector<Count>, 2> both{{{a.copies}, {b.copies}}};
  append(a, both[0]);
  append(b, both[1]);
  return both[0] == both[1];
}

class InterleavingSearch {
 public:
  InterleavingSearch(const Draft& draft, NestOutline& outline, const std::function<void()>& score)
      : draft_(draft),
        space_(draft.space()),
        problem_(space_.problem),
        outline_(outline),
        loops_(outline.loops),
        score_(score),
        slots_(draft.end_slot(space_.operands() - 1)) {}

  void run() {
    outline_.interleavings.clear();
    for (int d = 0; d < space_.dimensions(); ++d) outline_.interleavings.push_back(usual(d));
    std::vector<KnownChain*> chains;
    for (int s = 0; s < std::ssize(space_.strands); ++s) {
      const auto has_choice = [&](int d) { return may_gain(d); };
      if (searches_places(space_, draft_.table(s).unrolling().dimensions) &&
          std::ranges::any_of(space_.strands[s].dimensions, has_choice)) {
        open_.push_back(s);
        chains.push_back(&draft_.table(s).chain(key_of(s)));
      }
    }
    usual_is_scored_ =
        std::ranges::all_of(chains, [](const KnownChain* chain) { return chain->options.empty(); });
    if (usual_is_scored_) score_();
    if (open_.empty() || draft_.prunes(draft_.bound())) return;
    for (int s = 0; s < std::ssize(space_.strands); ++s) least_.push_back(least_of(s));
    for (const InterleavedStrand& least : least_) chosen_.push_back(&least);
    usual_ = outline_.interleavings;
    std::vector<std::vector<InterleavedStrand>> wanted(open_.size());
    for (std::size_t n = 0; n < open_.size(); ++n) {
      KnownChain& chain = *chains[n];
      if (chain.options.empty() && ++chain.meetings >= kMeetingsToRemember)
        draft_.table(open_[n]).remember(chain, list_options(open_[n], false));
      if (chain.options.empty()) wanted[n] = list_options(open_[n], true);
      options_.emplace_back(chain.options.empty() ? wanted[n] : chain.options);
      if (options_.back().empty()) return;
    }
    combine(0);
  }

 private:
  // Of a dimension, among the lowest so many loops in time.
  int loops_below(int d, int position) const {
    return static_cast<int>(
        std::ranges::count(std::span(loops_).first(position), d, &NestLoop::dimension));
  }

  Count extent_below(int d, int position) const {
    Count extent = 1;
    for (const NestLoop& loop : std::span(loops_).first(position)) {
      if (loop.dimension == d) extent *= loop.factor;
    }
    return extent;
  }

  // In a window, lanes stand directly above the highest mark that does not serve them, and those
  // that share their reads come first. All others stand innermost.
  Interleaving usual(int d) const {
    const DimensionUnrolling& own = draft_.unrolling_of(d);
    struct Place {
      int group;
      int loops = 0;
      int slot = -1;
      bool apart = false;
    };
    std::vector<Place> places;
    const int operand = own.movable ? space_.window_operand[d] : -1;
    for (int g = static_cast<int>(space_.groups.size()) - 1; g >= 0; --g) {
      if (own.factors[g] == 1) continue;
      Place& place = places.emplace_back(Place{g});
      for (int i = 0; i < slots_; ++i) {
        const Slot& slot = draft_.slot(i);
        if (slot.operand != operand || space_.serves(slot.link->link.child, g)) continue;
        const int position = slot.loops_below + (slot.slides ? 1 : 0);
        if (extent_below(d, position) <= own.trips) place.loops = loops_below(d, position);
        place.slot = i;
        place.apart = !space_.shares(slot.link->link, g, operand == 0);
      }
    }
    std::ranges::stable_sort(places, {}, [](const Place& place) {
      return std::tuple{place.loops, place.slot, place.apart};
    });
    Interleaving pieces;
    auto place = places.begin();
    int loop = 0;
    const auto add_lanes = [&] {
      for (; place != places.end() && place->loops == loop; ++place)
        pieces.push_back({own.factors[place->group], place->group, loop - 1});
    };
    for (const NestLoop& in_time : loops_) {
      if (in_time.dimension != d) continue;
      add_lanes();
      pieces.push_back({in_time.factor, kInTime, loop++});
    }
    add_lanes();
    return pieces;
  }

  // Where only the number of tiles counts, and all are whole, every place is the same.
  bool may_gain(int d) const {
    const DimensionUnrolling& own = draft_.unrolling_of(d);
    return own.movable &&
           (space_.traits[d].shaped ||
            extent_below(d, static_cast<int>(loops_.size())) * own.lanes != own.size);
  }

  InterleavingRules rules_of(int d) const {
    const DimensionUnrolling& own = draft_.unrolling_of(d);
    const bool shaped = space_.traits[d].shaped;
    InterleavingRules rules{.ragged_splits = !space_.divisors_in_time, .parts_lanes = shaped};
    for (int l = 0; l < std::ssize(loops_); ++l) {
      if (loops_[l].dimension == d) rules.loops.push_back({loops_[l].factor, l >= draft_.pinned()});
    }
    rules.longest_ragged_block.fill(own.trips);
    for (int i = 0; i < slots_; ++i) {
      const Slot& slot = draft_.slot(i);
      const Link& link = slot.link->link;
      const Count extent = std::min(own.trips, extent_below(d, slot.loops_below));
      if (slot.slide.member == d) rules.loops[loops_below(d, slot.loops_below)].splits = false;
      // Lanes above every tile that they copy would only take more steps.
      if (has(space_.ignored[slot.operand], d) && space_.in_lanes(own, link.child))
        rules.longest_block = std::max(rules.longest_block, extent);
      if (!has(space_.windowed[slot.operand], d) && !space_.pads(link, d)) continue;
      for (int g = 0; g < std::ssize(space_.groups); ++g) {
        if (space_.serves(link.child, g) && space_.lies_above(link.child, g))
          rules.longest_ragged_block[g] = std::min(rules.longest_ragged_block[g], extent);
      }
    }
    const auto counts_lanes = [](const Memory& memory) {
      return memory.assume.rounding != Rounding::none || memory.clusters != kUnlimited;
    };
    if (shaped || space_.any_loop_counts || std::ranges::any_of(problem_.memories, counts_lanes))
      rules.longest_block = own.trips;
    return rules;
  }

  // All that a strand's options depend on.
  std::vector<Count> key_of(int strand) const {
    std::vector<Count> key;
    std::vector<int> below{0};
    for (const NestLoop& loop : loops_) {
      const bool own = space_.seats[loop.dimension].strand == strand;
      if (own) key.insert(key.end(), {loop.dimension, loop.factor});
      below.push_back(below.back() + (own ? 1 : 0));
    }
    key.insert(key.end(), {-1, below[draft_.pinned()]});
    for (int i = 0; i < slots_; ++i) {
      const Slot& slot = draft_.slot(i);
      const bool slides = slot.slides && space_.seats[slot.slide.member].strand == strand;
      key.insert(key.end(), {slot.link->link.child, below[slot.loops_below], slides ? 1 : 0,
                             slot.link->monotone ? 1 : 0});
    }
    return key;
  }

  // What the draft has counted for a strand.
  InterleavedStrand least_of(int strand) const {
    InterleavedStrand least{.steps = draft_.table(strand).unrolling().steps};
    for (int i = 0; i < slots_; ++i) {
      least.counts.push_back(draft_.counts_at(i, strand));
      const int room = draft_.slot(i).link->room;
      least.rooms.push_back(room < 0 ? 1 : draft_.tile_at(i, strand).rooms[room]);
    }
    return least;
  }

  // Under the options chosen, with the other strands at their least.
  bool is_wanted() const {
    Pace pace = draft_.pace();
    for (std::size_t s = 0; s < chosen_.size(); ++s)
      pace.compute_cycles *= chosen_[s]->steps / least_[s].steps;
    CostVector cost = draft_.total();
    std::array<double, kMaxMemories + kMaxOperands> grown{};
    for (int i = 0; i < slots_; ++i) {
      const Slot& slot = draft_.slot(i);
      Counts counts;
      double room = slot.weight;
      double least_room = slot.weight;
      for (std::size_t s = 0; s < chosen_.size(); ++s) {
        counts *= chosen_[s]->counts[i];
        room *= chosen_[s]->rooms[i];
        least_room *= least_[s].rooms[i];
      }
      if (room > least_room &&
          (grown[slot.store] += room - least_room) > draft_.free(slot.store) + room * kRounding) {
        return false;
      }
      // More elements may ride in the bursts that are paid for already.
      if (counts == slot.counts || (slot.link->surcharge && slot.link->surcharge->shaped)) continue;
      cost.add(slot.link->floor(counts, slot.context))
          .add(slot.link->floor(slot.counts, slot.context), -1);
    }
    return !draft_.judge().prunes(pace.score(cost.raise_to(draft_.bound())));
  }

  void note(double amount, bool monotone, Option& option) const {
    if (monotone && !space_.any_loop_counts) return option.amounts.push_back(amount);
    option.shapes.push_back(std::llround(amount));
  }

  void measure_link(int index, const Cut& cut, Option& option) const {
    const PricedLink& priced = *draft_.slot(index).link;
    const Link& link = priced.link;
    const LinkTraffic traffic = count_link(problem_, link, cut);
    const Counts counts = counts_of(traffic);
    const int strand = space_.seats[std::countr_zero(cut.dimensions)].strand;
    option.counts[index] = draft_.table(strand).unrolling().shared(counts, priced.shape);
    for (const double count : {counts.arrivals, counts.down, counts.up})
      note(count, priced.monotone, option);
    for (const Transfers* side : {&traffic.arrivals, &traffic.down, &traffic.up}) {
      if (space_.by_transfer) append(side->bins, option.shapes);
    }
    if (link.child != kComputeUnit) {
      option.rooms[index] = static_cast<double>(tile_room(problem_, link.operand, link.child, cut));
      note(option.rooms[index], true, option);
    }
    if (priced.surcharge == nullptr) return;
    if (priced.surcharge->pass)
      note(static_cast<double>(count_passes(problem_, link, cut)), true, option);
    for (const Direction direction : kDirections) {
      const bool outwards = direction == Direction::update || direction == Direction::drain;
      if ((outwards && !priced.output) || !follows_shapes(problem_, link, direction)) continue;
      const Shapes shapes = count_shapes(problem_, link, cut, direction);
      note(static_cast<double>(shapes.copies), true, option);
      append(shapes, option.shapes);
      const StrandShapes& least = draft_.shapes_at(index, strand);
      option.has_least_shapes =
          option.has_least_shapes && least.are_least &&
          are_equal(shapes, side_of(link, direction) == link.parent ? least.parent : least.child);
    }
  }

  // More instances in use share a port's load, and may round or leak otherwise.
  void measure_instances(const Cut& whole, Option& option) const {
    for (int m = 0; m < std::ssize(problem_.memories); ++m) {
      if (problem_.serves[m] == problem_.all_axes()) continue;
      const Memory& memory = problem_.memories[m];
      note(-static_cast<double>(instances_in_use(problem_.serves[m], whole)),
           memory.assume.rounding == Rounding::none && memory.clusters == kUnlimited, option);
    }
    if (space_.utilization_exponent > 0)
      note(-static_cast<double>(instances_in_use(0, whole)), true, option);
    for (int o = 0; o < space_.operands(); ++o) {
      const int top = draft_.slot(draft_.end_slot(o) - 1).link->link.parent;
      if (problem_.serves[top] == problem_.all_axes()) continue;
      note(static_cast<double>(tile_room(problem_, o, top, whole)), true, option);
      if (o == 0) option.shapes.push_back(tile_elements(problem_, o, top, whole, false));
    }
  }

  // Fills in the option that is chosen for a strand. False once it is not wanted.
  bool measure(int strand, InterleavedLoops& loops, bool filters, Option& option) const {
    const std::vector<int>& members = space_.strands[strand].dimensions;
    std::vector<int> below(members.size());
    option.counts = least_[strand].counts;
    option.rooms = least_[strand].rooms;
    option.amounts.clear();
    option.shapes.clear();
    option.has_least_shapes = true;
    draft_.judge().tick();
    option.steps = static_cast<double>(steps_in_use(loops.cut(below)));
    if (filters && option.steps > least_[strand].steps && !is_wanted()) return false;
    note(option.steps, true, option);
    Cut whole = loops.cut(below);
    whole.position = 0;
    measure_instances(whole, option);
    for (int i = slots_ - 1; i >= 0; --i) {
      const Slot& slot = draft_.slot(i);
      for (std::size_t m = 0; m < members.size(); ++m)
        below[m] = loops_below(members[m], slot.loops_below);
      const bool slides = slot.slides && space_.seats[slot.slide.member].strand == strand;
      draft_.judge().tick(kWorkOfLink);
      measure_link(i, loops.cut(below, slides ? space_.seats[slot.slide.member].member : -1),
                   option);
      if (filters &&
          !(option.counts[i] == least_[strand].counts[i] &&
            option.rooms[i] == least_[strand].rooms[i]) &&
          !is_wanted()) {
        return false;
      }
    }
    return true;
  }

  // Whether an option reaches all that the draft has counted, which leaves no other a gain.
  bool is_ideal(int strand, const Option& option) const {
    const InterleavedStrand& least = least_[strand];
    if (option.counts != least.counts || option.rooms != least.rooms ||
        option.steps != least.steps || !option.has_least_shapes || space_.any_loop_counts) {
      return false;
    }
    const StrandUnrolling& unrolling = draft_.table(strand).unrolling();
    const auto lanes_are_innermost = [](const Interleaving& pieces) {
      return std::ranges::none_of(
          pieces, [](const Piece& piece) { return piece.group != kInTime && piece.loop >= 0; });
    };
    const bool innermost = std::ranges::all_of(option.interleavings, lanes_are_innermost);
    const auto divides = [](const DimensionUnrolling* own) { return own->divides(); };
    if (!innermost && !std::ranges::all_of(unrolling.dimensions, divides)) return false;
    for (int i = 0; i < slots_; ++i) {
      const Slot& slot = draft_.slot(i);
      const Link& link = slot.link->link;
      // The draft has counted one point of a sliding mark's front.
      if (slot.slides && space_.seats[slot.slide.member].strand == strand &&
          !draft_.table(strand).slides_as_runs(
              draft_.tile_at(i, strand), link,
              {space_.seats[slot.slide.member].member, slot.slide.factor})) {
        return false;
      }
      const auto is_parted = [&](int d) {
        return space_.traits[d].shaped && space_.in_lanes(draft_.unrolling_of(d), link.child);
      };
      const bool parted = std::ranges::any_of(space_.strands[strand].dimensions, is_parted);
      if (!slot.link->monotone && space_.strands[strand].windowed) return false;
      if (slot.top && parted && problem_.serves[link.parent] != problem_.all_axes()) return false;
    }
    return true;
  }

  // The usual one comes first. With `filters`, only those that the judge wants are listed.
  std::vector<InterleavedStrand> list_options(int strand, bool filters) {
    const std::vector<int>& members = space_.strands[strand].dimensions;
    Option option;
    for (const int d : members) option.interleavings.push_back(usual_[d]);
    InterleavedLoops loops(space_.groups, members, option.interleavings,
                           draft_.table(strand).sizes());
    std::vector<Option> options;
    std::ptrdiff_t kept = 0;
    const auto consider = [&] {
      if (!measure(strand, loops, filters, option)) return true;
      if (std::ranges::none_of(options, [&](const Option& own) { return own.covers(option); })) {
        const auto beaten = [&](const Option& own) { return option.covers(own); };
        options.erase(std::remove_if(options.begin() + kept, options.end(), beaten), options.end());
        options.push_back(option);
      }
      return !is_ideal(strand, option);
    };
    const auto choose = [&](const auto& self, std::size_t member) -> bool {
      if (member == members.size()) return consider();
      const int d = members[member];
      if (!may_gain(d)) return self(self, member + 1);
      return for_each_interleaving(draft_.unrolling_of(d), rules_of(d),
                                   [&](const Interleaving& own) {
                                     option.interleavings[member] = own;
                                     return self(self, member + 1);
                                   });
    };
    chosen_[strand] = &option;
    const bool more = consider();
    kept = std::ssize(options);
    if (more) choose(choose, 0);
    chosen_[strand] = &least_[strand];
    return {options.begin(), options.end()};
  }

  void combine(std::size_t next) {
    if (next == open_.size()) {
      if (!usual_is_scored_ || outline_.interleavings != usual_) score_();
      return;
    }
    const int strand = open_[next];
    const std::vector<int>& members = space_.strands[strand].dimensions;
    for (const InterleavedStrand& option : options_[next]) {
      chosen_[strand] = &option;
      draft_.judge().tick();
      if (!is_wanted()) continue;
      for (std::size_t m = 0; m < members.size(); ++m)
        outline_.interleavings[members[m]] = option.interleavings[m];
      combine(next + 1);
    }
    chosen_[strand] = &least_[strand];
  }

  const Draft& draft_;
  const Space& space_;
  const Problem& problem_;
  NestOutline& outline_;
  const std::vector<NestLoop>& loops_;
  const std::function<void()>& score_;
  int slots_;
  std::vector<Interleaving> usual_;                          // Per dimension.
  std::vector<int> open_;                                    // The strands that have a choice.
  std::vector<std::span<const InterleavedStrand>> options_;  // Of each of those.
  std::vector<InterleavedStrand> least_;                     // Per strand, as is the next.
  std::vector<const InterleavedStrand*> chosen_;
  bool usual_is_scored_ = false;
};

}  // namespace

void search_interleavings(const Draft& draft, NestOutline& outline,
                          const std::function<void()>& score) {
  InterleavingSearch(draft, outline, score).run();
}

}  // namespace tilewright::mapper
