#pragma once

#include <optional>
#include <vector>

#include "core/workload/network.h"

namespace tilewright {

// Both steps are included.
struct Span {
  Count first = 0;
  Count last = 0;
};

struct TensorLife {
  Span span;
  bool outlasts = false;  // Still needed when the operator of its last step has finished.
  bool local = true;      // One subgraph alone mentions it.
  int writers = 0;        // Operators; a call only passes on what its callee wrote.
};

// What happens in a step.
struct Step {
  int subgraph = 0;
  std::optional<int> op;  // The first of a cascade; empty while the subgraph gets its inputs.
};

// A network on one clock. Step 0 writes the inputs. Each operator, or each cascade, takes the next
// step. A callee follows its caller's step: one step for its inputs, then its operators. Whatever
// runs more than once spans all its runs. Subgraphs that nothing calls follow the main one.
struct Timeline {
  std::vector<Step> steps;
  std::vector<std::optional<TensorLife>> tensors;  // Empty for one that nothing mentions.
  std::vector<std::vector<Span>> operators;        // By subgraph; with their callees.
};

inline constexpr Count kMaxSteps = 10'000'000;
inline constexpr int kMaxCallDepth = 64;

// Throws BadInput for calls that recur or pass a limit.
Timeline lay_out(const Network& network, bool keep_inputs = false);

// One past the last operator that shares a step with the one at `first`.
std::size_t end_of_cascade(const Subgraph& subgraph, std::size_t first);

}  // namespace tilewright
