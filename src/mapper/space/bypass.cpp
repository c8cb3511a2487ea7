#include "mapper/space/bypass.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/mapping/arrangement.h"
#include "mapper/tables/surcharge.h"
#include "model/traffic/rows.h"

namespace tilewright::mapper {
namespace {

constexpr int kMaxOptionalMemories = 10;

bool has_negative(const CostVector& price) { return std::ranges::min(price.values) < 0; }

std::vector<PortId> ports_to_follow(const Problem& problem) {
  std::vector<std::pair<double, PortId>> ranked;
  if (problem.assume.timing == TimingModel::compute) return {};
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    double instances = 1;
    for (std::size_t a = 0; a < problem.arrays.size(); ++a) {
      if (!has(problem.serves[m], a)) {
        instances *= static_cast<double>(problem.arrays[a].size);
      }
    }
    const std::vector<Port>& ports = problem.memories[m].ports;
    for (int p = 0; p < std::ssize(ports); ++p) {
      if (ports[p].bandwidth > 0) ranked.emplace_back(ports[p].bandwidth * instances, PortId{m, p});
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, PortId>::first);
  const int most = works_in_passes(problem) ? kPreloading : kMaxLoads;
  std::vector<PortId> narrowest;
  for (const auto& [bandwidth, port] : ranked) {
    if (std::ssize(narrowest) < most) narrowest.push_back(port);
  }
  return narrowest;
}

class PathPricer {
 public:
  PathPricer(const Problem& problem, int operand, Paths& paths)
      : problem_(problem),
        operand_(operand),
        held_(problem.layer.operands[operand]),
        paths_(paths) {}

  // `memories` runs from the top down.
  Path price(const std::vector<int>& memories) {
    Path path;
    CostVector below;  // Of reading one partial sum back through all the links so far.
    for (int i = static_cast<int>(memories.size()) - 1; i >= 0; --i) {
      const int child = i + 1 < std::ssize(memories) ? memories[i + 1] : kComputeUnit;
      PricedLink priced{.link = {operand_, memories[i], child}};
      priced.held = child == kComputeUnit && problem_.assume.compute_holds[held_.role];
      priced.shape = shape_of({priced.link, priced.held, i == 0, false, is_single(child)});
      priced.room = room_of(priced);
      if (child != kComputeUnit) {
        priced.weights = {least_room_per_element(problem_, child, operand_, false),
                          room_per_element(problem_, child, operand_, true)};
      }
      for (const bool partial : {false, true}) {
        if (!paths_.follows_stuck || !holds_one(priced, partial)) continue;
        priced.stuck[partial ? 1 : 0] = shape_of({priced.link, false, i == 0, true});
      }
      if (bounds_reuse(priced, i == 0)) priced.bottom = shape_of({priced.link, false, false, true});
      priced.output = held_.role == Role::output;
      priced.wide_until_reduced = problem_.assume.wide_until_reduced;
      if (priced.output) {
        price_output(priced, i == 0, below);
      } else {
        priced.price[0].down = element(priced.link, Direction::read, false);
        priced.price[0].arrivals = element(priced.link, Direction::fill, false);
      }
      simplify(priced);
      priced.surcharge = surcharge_of(priced.link);
      for (const Direction direction : kDirections) add_freed(priced, direction, path);
      path.links.push_back(priced);
    }
    return path;
  }

 private:
  CostVector element(const Link& link, Direction direction, bool partial) const {
    const int memory = side_of(link, direction);
    if (memory == kComputeUnit) return {};
    const CostVector price = least_price(problem_, paths_.ports, link, direction, partial);
    return problem_.assume.timing == TimingModel::ports ? timed_by_ports(link, direction, price)
                                                        : price;
  }

  // Bound (2) of model/timing/port_timing.h, made linear. It leaves out the compute unit's links
  // and returning sums, and rounds each other transfer down by less than one bit for each step. No
  // layer takes fewer cycles than its steps do, so that costs a port a fixed share.
  CostVector timed_by_ports(const Link& link, Direction direction, CostVector price) const {
    const auto one_way = [](Role role, Direction way) {
      return (role == Role::output) == (way == Direction::update || way == Direction::drain);
    };
    for (int i = 0; i < std::ssize(paths_.ports); ++i) {
      if (link.child == kComputeUnit || !one_way(held_.role, direction)) price.load(i) = 0;
      if (price.load(i) == 0) continue;
      const int memory = paths_.ports[i].memory;
      const Port& port = problem_.memories[memory].ports[paths_.ports[i].port];
      double transfers = 0;
      for (int o = 0; o < std::ssize(problem_.layer.operands); ++o) {
        const Role role = problem_.layer.operands[o].role;
        const bool top = problem_.holders(o).front() == memory;
        for (const Direction way : kDirections) {
          const bool outwards = way == Direction::fill || way == Direction::drain;
          if (port.carries[role][way] && one_way(role, way) && !(top && outwards)) ++transfers;
        }
      }
      price.load(i) /= 1 + transfers / (port.bandwidth * problem_.compute.cycles);
    }
    return price;
  }

  bool is_single(int memory) const {
    if (memory == kComputeUnit || problem_.serves[memory] != 0) return false;
    bool windowed = false;
    for (const Index& index : held_.indices) {
      windowed = windowed || index.terms.size() > 1;
      for (const Term& term : index.terms) {
        if (!has(in_full_, term.dimension)) return false;
      }
    }
    return windowed && 2 * least_room_per_element(problem_, memory, operand_, false) >
                           static_cast<double>(problem_.memories[memory].room());
  }

  // Top links are the overflow bound's, and a rebate may have raised a floor. A box's gaps can be
  // shared by more steps than use any element.
  bool bounds_reuse(const PricedLink& priced, bool top) const {
    const auto boxes = [](const Memory& memory) {
      return memory.assume.strided_traffic == StridedTile::box;
    };
    if (top || !paths_.follows_stuck || !priced.movable() || !goes_by_transfer(problem_) ||
        std::ranges::any_of(problem_.memories, boxes)) {
      return false;
    }
    const int memory = priced.link.child;
    const auto is_window = [](const Index& index) { return index.terms.size() > 1; };
    const bool slides = memory != kComputeUnit && problem_.memories[memory].assume.keeps_overlap &&
                        std::ranges::any_of(held_.indices, is_window);
    return !slides && (held_.role != Role::output || problem_.assume.first_accumulation_reads);
  }

  // Whether any loop that indexes the operand would overfill the child.
  bool holds_one(const PricedLink& priced, bool partial) const {
    const int memory = priced.link.child;
    if (memory == kComputeUnit) return priced.held;
    const auto clips = [&](const Index& index) {
      return problem_.assume.moves_padding ? index.extent.value_or(2) < 2
                                           : index.pad_before > 0 || index.extent.has_value();
    };
    return std::ranges::none_of(held_.indices, clips) &&
           2 * least_room_per_element(problem_, memory, operand_, partial) >
               static_cast<double>(problem_.memories[memory].room());
  }

  // Less than one access, times the share of the transfers that moves. For partial sums on their
  // way back, that share is above 1 where they multicast but do not reduce.
  CostVector freed(const PricedLink& priced, Direction direction) const {
    const bool goes_down = direction == Direction::read || direction == Direction::fill;
    const int memory = side_of(priced.link, direction);
    if (memory == kComputeUnit || !(goes_down || priced.output)) return {};
    const Memory& own = problem_.memories[memory];
    if (!own.assume.whole_accesses ||
        own.least_width_of(held_.role, direction) % own.width_of(held_.role, direction) == 0) {
      return {};
    }
    const bool multiplies =
        priced.output && direction == Direction::read && !problem_.assume.partial_sums_to_all;
    return CostVector{}.add(access_price(problem_, paths_.ports, memory, operand_, direction),
                            multiplies ? static_cast<double>(problem_.units()) : 1);
  }

  void add_freed(const PricedLink& priced, Direction direction, Path& path) const {
    const CostVector most = freed(priced, direction);
    path.freed.add(most);
    if (most.energy() == 0 || !priced.monotone || priced.surcharge || moves_gaps()) return;
    const ChipAssumptions& assume = problem_.assume;
    const int memory = side_of(priced.link, direction);
    double each = least_accesses(problem_, priced.link, direction, false);
    if (!problem_.arrangements.empty() || problem_.packed_in(memory, operand_, false) != 1 ||
        (priced.output && !(assume.first_accumulation_reads && assume.writes_final_sums))) {
      return;
    }
    if (priced.output && (direction == Direction::read || direction == Direction::fill)) each = 0;
    path.wholes.push_back({static_cast<int>(path.links.size()), direction, each,
                           access_price(problem_, {}, memory, operand_, direction).energy()});
  }

  // A box around a strided tile, or around several lanes' tiles, counts its gaps. Counts then no
  // longer tell how wide the sums are that a child moves or that are read back.
  bool moves_gaps() const {
    const auto boxes = [](const Memory& memory) {
      return memory.holds[Role::output] && memory.assume.strided_traffic == StridedTile::box;
    };
    const auto joins_lanes = [](const Memory& memory) {
      return memory.assume.multicast == Multicast::overlapping;
    };
    const auto strided = [](const Index& index) {
      return std::ranges::any_of(index.terms,
                                 [](const Term& term) { return term.coefficient > 1; });
    };
    return std::ranges::any_of(problem_.memories, boxes) &&
           (std::ranges::any_of(held_.indices, strided) ||
            std::ranges::any_of(problem_.memories, joins_lanes));
  }

  // The flows of model/traffic/traffic.cpp, as prices. Without first reads, whatever is read back
  // is partial, so those terms have one width and cancel where nothing is.
  void price_output(PricedLink& priced, bool top, CostVector& below) const {
    const ChipAssumptions& assume = problem_.assume;
    const Link& link = priced.link;
    const bool windowed = std::ranges::any_of(
        held_.indices, [](const Index& index) { return index.terms.size() > 1; });
    CostVector back;
    for (int widths = 0; widths < 3; ++widths) {
      LinkPrice& price = priced.price[widths];
      const bool always = !assume.first_accumulation_reads;
      CostVector read = element(link, Direction::read, always || widths == 2);
      CostVector fill = element(link, Direction::fill, always || widths > 0);
      price.up = element(link, Direction::update, widths == 2);
      price.arrivals = element(link, Direction::drain, widths > 0);
      if (moves_gaps()) {
        read.lower_to(element(link, Direction::read, false));
        fill.lower_to(element(link, Direction::fill, false));
        price.arrivals.lower_to(element(link, Direction::drain, false));
      }
      back = read + fill;
      if (assume.first_accumulation_reads && assume.writes_final_sums && widths < 2) continue;
      if (!assume.partial_sums_to_all) {
        price.up.add(back).add(below);
        price.arrivals.add(below, -1);
      } else if (assume.first_accumulation_reads || !windowed) {
        // An output's windows make the rebate depend on the tiles. The bound then leaves out
        // the reading back altogether.
        price.down = read;
        price.arrivals.add(fill);
        if (!assume.first_accumulation_reads) priced.rebate = {.arrivals = fill, .down = read};
      }
    }
    if (assume.first_accumulation_reads || assume.partial_sums_to_all) return;
    below.add(back);
    if (top) priced.rebate.up = below;
  }

  AxisSet axes_across(const Link& link) const {
    return problem_.serves[link.parent] &
           ~(link.child == kComputeUnit ? 0 : problem_.serves[link.child]);
  }

  void simplify(PricedLink& priced) const {
    for (LinkPrice& price : priced.price) {
      if (axes_across(priced.link) == 0 && priced.output) {  // The three counts are one.
        price = {.up = price.up + price.down + price.arrivals};
      } else if (priced.output && priced.wide_until_reduced && &price == priced.price.data()) {
        price = {.down = price.down, .up = price.up + price.arrivals};  // Each sum arrives once.
      }
      priced.monotone = priced.monotone && !has_negative(price.arrivals);
    }
    if (priced.output && problem_.partial_bits < held_.bits) priced.monotone = false;
  }

  // Paths that have a link in common share its surcharge.
  std::shared_ptr<const Surcharge> surcharge_of(const Link& link) {
    const auto [entry, added] = surcharges_.try_emplace({link.parent, link.child});
    if (added) {
      if (std::optional<Surcharge> own = list_surcharge(problem_, paths_.ports, link)) {
        own->index = paths_.surcharges++;
        entry->second = std::make_shared<const Surcharge>(*own);
      }
    }
    return entry->second;
  }

  int shape_of(const LinkShape& shape) {
    const auto alike = [&](int a, int b) {
      if (a == kComputeUnit || b == kComputeUnit) return a == b;
      return problem_.serves[a] == problem_.serves[b] &&
             problem_.memories[a].assume == problem_.memories[b].assume;
    };
    const auto found = std::ranges::find_if(paths_.shapes, [&](const LinkShape& other) {
      return other.link.operand == operand_ && other.stuck == shape.stuck &&
             other.single == shape.single && alike(other.link.parent, shape.link.parent) &&
             alike(other.link.child, shape.link.child) &&
             (held_.role != Role::output || other.top == shape.top);
    });
    const auto index = static_cast<int>(found - paths_.shapes.begin());
    if (found == paths_.shapes.end()) paths_.shapes.push_back(shape);
    return index;
  }

  int room_of(const PricedLink& priced) {
    if (!priced.movable()) return -1;
    const int memory = priced.link.child;
    const auto found = std::ranges::find_if(paths_.rooms, [&](const RoomShape& other) {
      if (other.operand != operand_) return false;
      if (memory == kComputeUnit || other.memory == kComputeUnit) return memory == other.memory;
      return problem_.serves[memory] == problem_.serves[other.memory] &&
             problem_.memories[memory].assume.strided_space ==
                 problem_.memories[other.memory].assume.strided_space &&
             problem_.arrangement_in(memory, operand_).multiples ==
                 problem_.arrangement_in(other.memory, operand_).multiples;
    });
    const auto index = static_cast<int>(found - paths_.rooms.begin());
    if (found == paths_.rooms.end()) paths_.rooms.push_back({operand_, memory});
    return index;
  }

  const Problem& problem_;
  int operand_;
  const Operand& held_;
  Paths& paths_;
  std::map<std::pair<int, int>, std::shared_ptr<const Surcharge>> surcharges_;
  DimensionSet in_full_ = counted_in_full(problem_, operand_);
};

// Every choice of memories that the rules allow, each from the top down.
std::vector<std::vector<int>> choices_of(const Problem& problem, const Rules& rules, int operand) {
  const std::vector<int> holders = problem.holders(operand);
  const std::string& name = problem.layer.operands[operand].name;
  std::vector<std::vector<int>> choices{{}};
  for (const int m : holders) {
    const HoldRule& rule = rules.holds[operand][m];
    const bool may_bypass = rule.may_bypass && m != holders.front();
    if (!rule.may_keep && !may_bypass) {
      throw Infeasible(problem.layer.where,
                       fmt::format("layer '{}': '{}' must both keep and bypass '{}'",
                                   problem.layer.name, problem.memories[m].name, name),
                       "drop one of the two constraints; a top memory always keeps its operand");
    }
    // A memory too small for one element is no choice, and would only loosen the bounds.
    const double least = least_room_per_element(problem, m, operand, false);
    const bool useless = least > static_cast<double>(problem.memories[m].room());
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& choice : choices) {
      if (rule.may_keep && !(useless && may_bypass)) longer.emplace_back(choice).push_back(m);
      if (may_bypass) longer.push_back(choice);
    }
    choices = std::move(longer);
    if (choices.size() > (1U << kMaxOptionalMemories)) {
      throw BadInput(
          problem.memories[m].where,
          fmt::format("'{}' may bypass more than {} memories", name, kMaxOptionalMemories),
          "forbid the bypass of some of them");
    }
  }
  return choices;
}

}  // namespace

// Sums that start from zero below a spatial reduction are not read back, so a price on arrivals
// can be negative. Arrivals are then at most `lanes` for each update.
CostVector PricedLink::falling_floor(const Counts& least, const FloorContext& context) const {
  CostVector lowest;
  lowest.values.fill(std::numeric_limits<double>::infinity());
  for (int state = widths(least, context.outputs); state < 3; ++state) {
    const LinkPrice& each = price[state];
    const double lanes = state == 0 && wide_until_reduced ? 1 : context.lanes;
    const double most = state < 2 ? context.outputs : context.points;
    for (int i = 0; i < CostVector::kSize; ++i) {
      const double arrival = each.arrivals.values[i];
      const double update = each.up.values[i] + std::min(0.0, arrival) * lanes;
      lowest.values[i] = std::min(lowest.values[i], std::max(0.0, arrival) * least.arrivals +
                                                        each.down.values[i] * least.down +
                                                        update * (update < 0 ? most : least.up));
    }
  }
  return lowest;
}

// A floor pays for x - 1 accesses where the truth is at least x rounded down.
double Path::never_freed(std::span<const Counts> floors, double outputs) const {
  double energy = 0;
  for (const WholeAccesses& whole : wholes) {
    const PricedLink& link = links[whole.link];
    const Counts& least = floors[link.shape];
    if (link.output && (least.up > outputs || least.arrivals != least.up)) continue;
    const bool read = whole.direction == Direction::read;
    const double accesses = whole.per_element * (read ? least.down : least.arrivals);
    energy += whole.pj * (std::floor(accesses) - (accesses - 1));
  }
  return energy;
}

CostVector access_price(const Problem& problem, const std::vector<PortId>& ports, int memory,
                        int operand, Direction direction) {
  const Memory& own = problem.memories[memory];
  const Role role = problem.layer.operands[operand].role;
  CostVector price;
  if (is_free(own, role, direction)) return price;
  price.energy() = own.pj[direction];
  // One access serves a cluster, and at best every instance built is in use.
  double built = 1;
  for (int a = 0; a < std::ssize(problem.arrays); ++a) {
    if (!has(problem.serves[memory], a)) built *= static_cast<double>(problem.arrays[a].size);
  }
  price.energy() *= std::min(1.0, static_cast<double>(own.clusters) / built);
  for (int i = 0; i < std::ssize(ports); ++i) {
    if (ports[i].memory != memory) continue;
    const Port& port = own.ports[ports[i].port];
    if (port.carries[role][direction])
      price.load(i) = own.width_of(role, direction) / port.bandwidth;
  }
  return CostVector{}.add(price, active_share(problem, memory, operand, direction));
}

double least_accesses(const Problem& problem, const Link& link, Direction direction, bool partial) {
  const int side = side_of(link, direction);
  const Memory& memory = problem.memories[side];
  const Role role = problem.layer.operands[link.operand].role;
  // A memory that feeds one compute unit moves one element at a time.
  const bool single = link.child == kComputeUnit && problem.serves[side] == 0 &&
                      memory.assume.rounding == Rounding::transfer;
  const Count least = single ? memory.least_width_of(role, direction) : 1;
  return static_cast<double>(round_up(problem.bits_in(side, link.operand, partial), least)) /
         memory.width_of(role, direction) * problem.packed_in(side, link.operand, partial) *
         least_padding(problem, link, direction, partial);
}

CostVector least_price(const Problem& problem, const std::vector<PortId>& ports, const Link& link,
                       Direction direction, bool partial) {
  const int memory = side_of(link, direction);
  const TransferCosts& costs = problem.memories[memory].transfers;
  const double accesses = least_accesses(problem, link, direction, partial);
  CostVector price =
      CostVector{}.add(access_price(problem, ports, memory, link.operand, direction), accesses);
  if (memory != link.parent || !costs.follows_shape()) return price;
  const double starting = starting_cycles(costs, 1, 1) / most_in_transfer(problem, link) *
                          active_share(problem, memory, link.operand, direction);
  for (int p = 0; p < std::ssize(ports); ++p) {
    if (price.load(p) > 0) price.load(p) += starting;
  }
  return price;
}

double room_per_element(const Problem& problem, int memory, int operand, bool partial) {
  const bool wide = partial && problem.layer.operands[operand].role == Role::output;
  const int bits = problem.bits_in(memory, operand, wide);
  return (problem.memories[memory].size_in_elements ? std::min(bits, 1) : bits) *
         room_share(problem, memory, operand, wide);
}

DimensionSet counted_in_full(const Problem& problem, int operand) {
  const Layer& layer = problem.layer;
  std::vector<Count> sizes;
  for (const Dimension& dimension : layer.dimensions) sizes.push_back(dimension.size);
  DimensionSet set = 0;
  for (const Index& index : layer.operands[operand].indices) {
    std::vector<Digit> digits;
    for (const Term& term : index.terms) {
      digits.push_back({term.dimension, sizes[term.dimension], 1, Scope::apart});
    }
    const AxisRules rules{.moves_padding = problem.assume.moves_padding};
    if (axis_room({digits, sizes}, index, rules) == 0) return 0;
    for (Digit& digit : digits) {
      digit.scope = Scope::tile;
      if (axis_room({digits, sizes}, index, rules) == digit.factor) set |= 1U << digit.dimension;
      digit.scope = Scope::apart;
    }
  }
  return set;
}

bool works_in_passes(const Problem& problem) {
  return std::ranges::any_of(problem.memories,
                             [](const Memory& memory) { return memory.passes.take_time(); });
}

bool goes_by_transfer(const Problem& problem) {
  return problem.assume.timing == TimingModel::ports ||
         std::ranges::any_of(problem.memories, [](const Memory& memory) {
           return memory.assume.rounding == Rounding::transfer ||
                  memory.assume.multicast == Multicast::diagonal;
         });
}

Paths list_paths(const Problem& problem, const Rules& rules) {
  Paths paths{.ports = ports_to_follow(problem),
              .follows_stuck = rules.even ? problem.assume.compute_holds != RoleSet{}
                                          : goes_by_transfer(problem)};
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    std::vector<Path> own;
    PathPricer pricer(problem, o, paths);
    for (const std::vector<int>& memories : choices_of(problem, rules, o)) {
      own.push_back(pricer.price(memories));
    }
    paths.of.push_back(std::move(own));
  }
  return paths;
}

double least_room_per_element(const Problem& problem, int memory, int operand, bool partial) {
  return std::min(room_per_element(problem, memory, operand, partial),
                  room_per_element(problem, memory, operand, true));
}

double count_choices(const Paths& paths) {
  double count = 1;
  for (const std::vector<Path>& own : paths.of) count *= static_cast<double>(own.size());
  return count;
}

}  // namespace tilewright::mapper
