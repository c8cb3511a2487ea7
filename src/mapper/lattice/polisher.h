#pragma once

// What the bounds on `ports` timing cannot tell apart, a local search can: it moves one mark at a
// time, and takes along those that are in its way.

#include <functional>

#include "mapper/lattice/chain_scorer.h"

namespace tilewright::mapper {

class Polisher {
 public:
  explicit Polisher(Lattice& lattice) : lattice_(lattice) {}

  // Shows neighbours to `accept`, and goes on from each that it takes. Ends where it takes none,
  // or once the pruner has counted so much more work.
  void polish(Chain chain, std::int64_t work, const std::function<bool(const Chain&)>& accept);

 private:
  bool is_chain(const Chain& chain);
  bool step(int slot);
  bool swap(int slot);
  bool jump(int slot);
  bool move(int slot, Lattice::Powers to);
  bool move(int slot, const Lattice::Powers& to, bool together);

  Lattice& lattice_;
  const std::function<bool(const Chain&)>* accept_ = nullptr;
  std::int64_t until_ = 0;
  Chain chain_;
  Chain trial_;
  Chain rising_;
};

}  // namespace tilewright::mapper
