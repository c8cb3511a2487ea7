#pragma once

#include "core/workload/network.h"
#include "support/random_problem.h"

namespace tilewright::schedule {

// Convolutions, pooling, activations, residual adds, concatenations, explicit padding, views and
// attention, with branches, strides and padding. It has about `operators` operators.
Network random_graph(Random& random, int operators, int most_side);

// A chip whose buffers hold from a fraction of such a graph's tensors to all of them.
Architecture random_small_chip(Random& random, Count most_buffer_bytes);

}  // namespace tilewright::schedule
