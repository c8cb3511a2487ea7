#pragma once

// How ZigZag sees a model that was not written for it.

#include "core/workload/network.h"
#include "io/onnx/onnx.h"

namespace tilewright::zigzag {

// For a model that is to run with ZigZag's hardware or mapping file: its names for dimensions,
// and Op<index> for a node without a name.
void adopt_names(Network& network, const OnnxNodes& nodes);

// For one that is to run on ZigZag's hardware: whatever the tensors' types, operands have 8 bits
// and partial sums 16, unless a node has the attributes weight_size, act_size or output_size.
// Throws BadInput.
void adopt_precision(Network& network, const OnnxNodes& nodes);

}  // namespace tilewright::zigzag
