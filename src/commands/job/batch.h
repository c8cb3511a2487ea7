#pragma once

#include "io/job.h"

namespace tilewright {

// The inferences in one run: the leading axis of all inputs and outputs, if the layers treat its
// entries alike and apart. That is a batch by convention in an exported model. In a file of
// layers, its dimension must be named as one.
Count batch_of(const Job& job);

}  // namespace tilewright
