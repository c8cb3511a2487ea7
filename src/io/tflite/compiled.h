#pragma once

#include <vector>

#include "core/schedule/plan.h"
#include "core/workload/network.h"
#include "io/tflite/model.h"

// Models that Vela compiled for an Ethos-U. The NPU's scratch is all of the arena that it
// addresses, so by the model's own plan it lies over the other tensors.
namespace tilewright::tflite {

bool is_compiled(const Model& model);

// Gives each NPU operator, in place of its scratch inputs, one scratch tensor of the bytes that no
// other live tensor holds. Throws BadInput for a malformed plan.
void count_npu_scratch_once(const Model& model, Network& network);

// Where two buffers meet at their offsets, the smaller gets a gap: the result is a valid placement.
void open_gaps(std::vector<Buffer>& buffers, const std::vector<Count>& offsets);

}  // namespace tilewright::tflite
