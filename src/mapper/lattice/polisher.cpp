#include "mapper/lattice/polisher.h"

#include <algorithm>

namespace tilewright::mapper {

void Polisher::polish(Chain chain, std::int64_t work,
                      const std::function<bool(const Chain&)>& accept) {
  const PartialNest& nest = lattice_.nest();
  chain_ = std::move(chain);
  accept_ = &accept;
  until_ = nest.pruner().work() + work;
  const auto sweep = [&](bool (Polisher::*kind)(int)) {
    bool moved = false;
    for (int slot = lattice_.slots() - 1; slot >= 0; --slot) {
      while (nest.slot(slot).link->movable() && (this->*kind)(slot)) moved = true;
    }
    return moved;
  };
  while (sweep(&Polisher::jump) || sweep(&Polisher::step) || sweep(&Polisher::swap)) {
  }
}

// To the top, or beside another mark.
bool Polisher::jump(int slot) {
  if (move(slot, lattice_.point(lattice_.size() - 1).powers)) return true;
  for (auto other = chain_.begin(); other != chain_.end(); ++other) {
    const bool tried =
        *other == lattice_.size() - 1 || std::find(chain_.begin(), other, *other) != other;
    if (!tried && move(slot, lattice_.point(*other).powers)) return true;
  }
  return false;
}

// Along one axis.
bool Polisher::step(int slot) {
  for (std::size_t a = 0; a < lattice_.axes().size(); ++a) {
    Lattice::Powers to = lattice_.point(chain_[slot]).powers;
    for (to[a] = 0; to[a] <= lattice_.axes()[a].most; ++to[a]) {
      if (move(slot, to)) return true;
    }
  }
  return false;
}

// One prime in, another out.
bool Polisher::swap(int slot) {
  const Lattice::Powers from = lattice_.point(chain_[slot]).powers;
  for (std::size_t in = 0; in < lattice_.axes().size(); ++in) {
    for (std::size_t out = 0; out < lattice_.axes().size(); ++out) {
      if (in == out || from[in] == lattice_.axes()[in].most || from[out] == 0) continue;
      Lattice::Powers to = from;
      ++to[in];
      --to[out];
      if (move(slot, to)) return true;
    }
  }
  return false;
}

bool Polisher::move(int slot, Lattice::Powers to) {
  if (lattice_.index_of(to) == chain_[slot] || lattice_.nest().pruner().work() >= until_) {
    return false;
  }
  const bool leads =
      std::ranges::count(chain_, chain_[slot]) > 1 &&
      std::find(chain_.begin() + slot + 1, chain_.end(), chain_[slot]) == chain_.end();
  return move(slot, to, false) || (leads && move(slot, to, true));
}

// Marks above keep containing it, and marks below stay inside. Those beside it come along, or
// else stay as near as they can.
bool Polisher::move(int slot, const Lattice::Powers& to, bool together) {
  const PartialNest& nest = lattice_.nest();
  const int from = chain_[slot];
  const int target = lattice_.index_of(to);
  trial_ = chain_;
  for (int other = 0; other < lattice_.slots(); ++other) {
    if (!nest.slot(other).link->movable()) continue;
    if (other == slot || (together && chain_[other] == from)) {
      trial_[other] = target;
      continue;
    }
    const Lattice::Powers& own = lattice_.point(chain_[other]).powers;
    Lattice::Powers inner{};
    Lattice::Powers outer{};
    for (std::size_t a = 0; a < own.size(); ++a) {
      inner[a] = std::min(own[a], to[a]);
      outer[a] = std::max(own[a], to[a]);
    }
    bool above = chain_[other] > from;
    if (nest.slot(other).operand == nest.slot(slot).operand) {
      above = other > slot;
    } else if (inner == own || outer == own) {
      continue;
    }
    if (const Lattice::Powers& place = above ? outer : inner; place != own)
      trial_[other] = place == to ? target : lattice_.index_of(place);
  }
  if (!is_chain(trial_) || !(*accept_)(trial_)) return false;
  chain_ = trial_;
  return true;
}

bool Polisher::is_chain(const Chain& chain) {
  const PartialNest& nest = lattice_.nest();
  for (int a = 0; a < lattice_.slots(); ++a) {
    if (!nest.slot(a).top && chain[a + 1] < chain[a]) return false;
  }
  rising_.clear();
  for (const int point : chain) {
    if (point != 0 && std::ranges::find(rising_, point) == rising_.end()) rising_.push_back(point);
  }
  std::ranges::sort(rising_);
  Lattice::Powers below{};
  for (const int point : rising_) {
    const Lattice::Powers& own = lattice_.point(point).powers;
    int beyond = 0;
    for (std::size_t a = 0; a < own.size(); ++a) beyond += below[a] > own[a] ? 1 : 0;
    if (beyond > 0) return false;
    below = own;
  }
  return true;
}

}  // namespace tilewright::mapper
