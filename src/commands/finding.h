#pragma once

#include "explore/sensitivity.h"

// What the results of commands say of a chip's limits.
namespace tilewright {

using explore::Doubling;
using explore::DoublingProgress;
using explore::Finding;
using explore::Reached;

}  // namespace tilewright
