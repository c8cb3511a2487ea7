#pragma once

#include <optional>
#include <span>

#include "core/workload/network.h"

namespace tilewright {

// Whether the operator may write its output at the very address of this input, if it dies there.
bool works_in_place(const Network& network, const Operator& op, int input);

// How many bytes below `input` the output of a chain of operators must start, so that no write
// lands on a byte that is still to be read. Each operator of the chain feeds the next, and finishes
// one output after another in the order of storage. Empty where the layers do not tell.
std::optional<Count> overlap_distance(const Network& network, std::span<const Operator> chain,
                                      int input);

}  // namespace tilewright
