#include "sim/link.h"

#include <algorithm>

namespace tilewright::sim {
namespace {

Count iteration_of(const Digit& digit, const Instance& instance) {
  return instance.offsets[digit.dimension] / digit.place % digit.factor;
}

// A number that two instances share when they agree on the chosen unrolled loops.
template <class Chosen>
Count key_of(const Walk& walk, const Instance& instance, Chosen chosen) {
  Count key = 0;
  for (const Digit& digit : walk.digits()) {
    if (!digit.in_time() && chosen(digit)) key = key * digit.factor + iteration_of(digit, instance);
  }
  return key;
}

Count number_of(const Walk& walk, const Instance& instance, AxisSet served) {
  Count number = 0;
  for (int a = 0; a < std::ssize(walk.problem().arrays); ++a) {
    if ((served >> a & 1U) != 0) continue;
    number = number * walk.problem().arrays[a].size +
             key_of(walk, instance, [&](const Digit& digit) { return digit.array == a; });
  }
  return number;
}

// The elements that the unrolling on some axes touches, were its indices adjacent.
Count unrolled_footprint(Walk& walk, const Operand& operand, AxisSet axes) {
  Count elements = 1;
  for (const Index& index : operand.indices) {
    std::vector<Count> sums{0};
    for (const Term& term : index.terms) {
      Count unrolled = 1;
      for (const Digit& digit : walk.digits()) {
        if (digit.dimension == term.dimension && digit.on(axes)) unrolled *= digit.factor;
      }
      std::vector<Count> wider;
      for (Count i = 0; i < unrolled; ++i) {
        walk.reserve(static_cast<double>(sums.size() * sizeof(Count)));
        for (const Count sum : sums) wider.push_back(sum + i * term.coefficient);
      }
      std::ranges::sort(wider);
      wider.erase(std::unique(wider.begin(), wider.end()), wider.end());
      sums = std::move(wider);
    }
    const bool bounded = walk.problem().assume.moves_padding && index.extent;
    elements *= std::min<Count>(std::ssize(sums), bounded ? *index.extent : kUnlimited);
  }
  return elements;
}

Count nearest(Count numerator, Count denominator) {
  return plus(times(2, numerator), denominator) / times(2, denominator);
}

}  // namespace

Link::Link(Walk& walk, const Ends& ends)
    : problem_(walk.problem()),
      operand_(problem_.layer.operands[ends.operand]),
      ends_(ends),
      tiles_(walk, operand_, ends.placement),
      literal_(ends.placement.traffic == StridedTile::exact && !problem_.assume.moves_padding),
      counts_down_(operand_.role != Role::output || problem_.assume.partial_sums_to_all ||
                   problem_.memories[ends.parent].assume.rounding == Rounding::transfer ||
                   RowCounter::matters(problem_, ends.parent, ends.operand, true)) {
  walk.reserve(static_cast<double>(tiles_.addresses()) / 4);
  shared_ = ScratchSet(tiles_.addresses());
  for (const Instance& instance : tiles_.instances()) {
    children_.push_back(
        {number_of(walk, instance, ends.placement.serves),
         values_in(walk, ends.parent_values, problem_.serves[ends.parent], instance),
         values_in(walk, ends.child_values, ends.placement.serves, instance)});
  }
  down_ = wire(walk, &Array::multicast);
  if (operand_.role == Role::output) up_ = wire(walk, &Array::reduction);
  if (RowCounter::matters(problem_, ends.child, ends.operand, false)) {
    arriving_rows_.emplace(walk, ends.child, ends.operand);
  }
  for (const Digit& digit : walk.digits()) {
    if (digit.in_time() && ends.placement.inside(digit) &&
        has(problem_.arrangement_in(ends.child, ends.operand).swept, digit.dimension)) {
      swept_.push_back(digit);
    }
  }
}

Stream Link::stream(Direction direction) const {
  const auto with = [&](const Tally& transfers, const std::optional<RowCounter>& rows) {
    return Stream{direction, transfers, rows ? &*rows : nullptr};
  };
  if (direction == Direction::read) return with(down_.sent, down_.rows);
  return direction == Direction::update ? with(up_.sent, up_.rows)
                                        : with(arrivals_, arriving_rows_);
}

void Link::count_pass(const Walk& walk) {
  const auto at_start = [&](const Digit& digit) {
    return walk.start(digit.dimension) / digit.place % digit.factor == 0;
  };
  if (std::ranges::all_of(swept_, at_start)) ++passes_;
}

ElementSet* Link::values_in(Walk& walk, Values* values, AxisSet served,
                            const Instance& instance) const {
  if (values == nullptr) return nullptr;
  const Count copy = key_of(walk, instance, [&](const Digit& digit) {
    const Index* index = operand_.index_with(digit.dimension);
    return !digit.on(served) && (index == nullptr || index->terms.size() > 1);
  });
  if (!values->contains(copy)) walk.reserve(static_cast<double>(tiles_.addresses()) / 8);
  return &values->try_emplace(copy, tiles_.addresses()).first->second;
}

Link::Wires Link::wire(Walk& walk, bool Array::*shares) const {
  const AxisSet served = problem_.serves[ends_.parent];
  const Multicast multicast = problem_.memories[ends_.parent].assume.multicast;
  const auto separates = [&](const Digit& digit) {
    return !(problem_.arrays[digit.array].*shares) ||
           (multicast != Multicast::overlapping && operand_.index_with(digit.dimension) != nullptr);
  };
  std::map<Count, std::map<Count, Group>> parents;
  for (int i = 0; i < std::ssize(tiles_.instances()); ++i) {
    const Instance& instance = tiles_.instances()[i];
    parents[number_of(walk, instance, served)][key_of(walk, instance, separates)].push_back(i);
  }
  Wires wires;
  for (auto& [number, groups] : parents) {
    wires.parents.emplace_back();
    for (auto& [key, group] : groups) wires.parents.back().push_back(std::move(group));
  }

  if (RowCounter::matters(problem_, ends_.parent, ends_.operand, true)) {
    // Children whose elements cannot be the same are served together, even without sharing.
    const auto needs_own_transfer = [&](const Digit& digit) {
      const Index* index = operand_.index_with(digit.dimension);
      return !digit.on(served) ||
             (separates(digit) && (index == nullptr || index->terms.size() > 1 ||
                                   ends_.placement.traffic == StridedTile::box ||
                                   (problem_.assume.moves_padding && index->extent)));
    };
    std::map<Count, Group> transfers;
    for (int i = 0; i < std::ssize(tiles_.instances()); ++i) {
      transfers[key_of(walk, tiles_.instances()[i], needs_own_transfer)].push_back(i);
    }
    for (auto& [key, group] : transfers) wires.transfers.push_back(std::move(group));
    wires.rows.emplace(walk, ends_.parent, ends_.operand);
  }

  bool all_share = true;
  for (int a = 0; a < std::ssize(problem_.arrays); ++a) {
    const bool crossed = ((served & ~ends_.placement.serves) >> a & 1U) != 0;
    all_share = all_share && (!crossed || problem_.arrays[a].*shares);
  }
  if (multicast == Multicast::diagonal && all_share) wires.scale = diagonal_scale(walk);
  return wires;
}

Link::Scale Link::diagonal_scale(Walk& walk) const {
  const AxisSet parent = problem_.serves[ends_.parent];
  const AxisSet child = ends_.placement.serves;
  Count tiles = 1;
  for (const Digit& digit : walk.digits()) {
    if (digit.on(parent & ~child) && operand_.index_with(digit.dimension) != nullptr) {
      tiles *= digit.factor;
    }
  }
  const Count whole = unrolled_footprint(walk, operand_, parent);
  const Count part = unrolled_footprint(walk, operand_, child);
  Count distinct = nearest(whole, part);
  if (2 * (whole % part) == part) distinct -= distinct % 2;
  return {std::min(distinct, tiles), tiles};
}

void Link::visit(std::vector<Transfer>* trace) {
  tiles_.visit();
  if (ends_.child != kComputeUnit || problem_.assume.partial_sums_to_all) {
    most_arrivals_ = 0;
    for (const Instance& instance : tiles_.instances()) {
      const Count arrived = tiles_.paid_arrived(instance);
      arrivals_.add(arrived);
      most_arrivals_ = std::max(most_arrivals_, arrived);
    }
  }
  for (int i = 0; arriving_rows_ && i < std::ssize(children_); ++i) {
    tiles_.count_rows({&i, 1}, *arriving_rows_);
  }
  if (counts_down_) send(down_, false);
  if (operand_.role == Role::output) send(up_, ends_.parent_values != nullptr);
  if (trace != nullptr) record(*trace);
}

void Link::send(Wires& wires, bool follows_values) {
  if (wires.rows) {
    for (const Group& group : wires.transfers) tiles_.count_rows(group, *wires.rows);
  }
  wires.most = 0;
  for (const std::vector<Group>& groups : wires.parents) {
    Count elements = 0;
    for (const Group& group : groups) {
      const Count followed = follows_values ? share_sums(group) : 0;
      if (literal_) {
        elements += follows_values ? followed : share(group);
      } else {
        elements = plus(elements, tiles_.paid_shared(group));
      }
    }
    if (wires.scale) {
      elements = ceil_div(times(elements, wires.scale->numerator), wires.scale->denominator);
    }
    wires.sent.add(elements);
    wires.most = std::max(wires.most, elements);
  }
}

// Returns how many different elements arrive in a group.
Count Link::share(const Group& group) {
  if (group.size() == 1) return tiles_.paid_arrived(tiles_.instances()[group.front()]);
  Count elements = 0;
  for (const int i : group) {
    tiles_.for_each_arrival(tiles_.instances()[i],
                            [&](Count address) { elements += shared_.insert(address) ? 1 : 0; });
  }
  shared_.clear();
  return elements;
}

// Counts shared outputs. The first child to need one gets the parent's value, if it has any, and
// the others start from zero. What goes out comes back, so the parent has a value from then on.
Count Link::share_sums(const Group& group) {
  const bool to_all = problem_.assume.partial_sums_to_all;
  Count elements = 0;
  for (const int i : group) {
    Child& child = children_[i];
    child.resumed = 0;
    tiles_.for_each_arrival(tiles_.instances()[i], [&](Count address) {
      const bool first = shared_.insert(address);
      elements += first ? 1 : 0;
      if (to_all) {
        // Here a child's set has the outputs that it has ever worked on.
        child.resumed += child.values->put(address, true) ? 1 : 0;
        return;
      }
      const bool resumes = first && child.parent_values->put(address, true);
      if (child.values != nullptr) child.values->put(address, resumes);
      child.resumed += resumes ? 1 : 0;
    });
    resumed_ += child.resumed;
  }
  shared_.clear();
  return elements;
}

void Link::record(std::vector<Transfer>& trace) {
  const auto add = [&](int from, int to, const Child& child, Count elements) {
    if (elements > 0) trace.push_back({0, from, to, ends_.operand, child.number, elements});
  };
  for (std::size_t i = 0; i < children_.size(); ++i) {
    Child& child = children_[i];
    const Count arrived = tiles_.paid_arrived(tiles_.instances()[i]);
    if (operand_.role != Role::output) {
      add(ends_.parent, ends_.child, child, arrived);
      continue;
    }
    const Count held = std::min(tiles_.paid_held(tiles_.instances()[i]), child.held + arrived);
    add(ends_.child, ends_.parent, child, child.held + arrived - held);
    add(ends_.parent, ends_.child, child, child.resumed);
    child.held = held;
  }
}

void Link::finish(std::vector<Transfer>& trace) const {
  for (const Child& child : children_) {
    if (child.held == 0) continue;
    trace.push_back({0, ends_.child, ends_.parent, ends_.operand, child.number, child.held});
  }
}

}  // namespace tilewright::sim
