#pragma once

#include <set>
#include <utility>
#include <vector>

#include "core/schedule/plan.h"
#include "core/workload/network.h"
#include "memory/graph/reorder.h"

namespace tilewright {

struct OperatorOrder {
  // For each subgraph, the given positions of its operators, in their new order.
  std::vector<std::vector<int>> operators;
  Count peak = 0;  // These four are of the main subgraph, with its callees.
  Count given_peak = 0;
  Count lower_bound = 0;
  bool proven = false;
  bool forced = false;  // The graph allows no other order.
};

// What a runtime asks of the order. An operator is named by its subgraph and its given position.
struct OrderBonds {
  std::set<std::pair<int, int>> tied_to_next;  // Nothing comes between the two.
  std::set<std::pair<int, int>> barriers;      // Nothing moves past it.
};

// What the planner knows of a network's tensors, whatever the order.
struct TensorFootprints {
  std::vector<Count> bytes;  // For each tensor; 0 for one that is not in the arena.
  // Between tensors. A permission counts where the order lets its input die at that operator.
  std::vector<Sharing> sharing;
  bool keep_inputs = false;  // The main subgraph's inputs last to its end.
};

// The order of each subgraph's operators with the least peak of live bytes. A cascade stays
// together. Operators with side effects keep their order among themselves: those so marked,
// and those that touch a variable, call a subgraph, or have no output.
OperatorOrder least_peak_order(const Network& network, const TensorFootprints& footprints,
                               const ReorderOptions& options = {}, const OrderBonds& bonds = {});

Network reordered(Network network, const OperatorOrder& order);

}  // namespace tilewright
