#pragma once

#include "core/workload/network.h"

namespace tilewright::onnx_import {

// Where a tensor is only ever quantised, its producer writes the narrow form itself, and the
// QuantizeLinear after it is folded. Tensors are numbered anew.
void fold_quantisation(Network& network);

}  // namespace tilewright::onnx_import
