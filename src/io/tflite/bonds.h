#pragma once

#include <vector>

#include "io/tflite/model.h"
#include "memory/graph/reorder_network.h"

// What ties an operator to its place in TFLite Micro, beyond the tensors that it reads and writes.
namespace tilewright::tflite {

// The outputs of TFLM_DECODE. Where the application gives the runtime memory for decompression,
// they lie there and not in the arena, and each such operator writes over what the last one left.
std::vector<int> decoded_tensors(const Model& model);

OrderBonds bonds_of(const Model& model);

}  // namespace tilewright::tflite
