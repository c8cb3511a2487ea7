#pragma once

#include "io/format.h"

namespace tilewright {

// Timeloop's v0.4 files. Their sections are pooled, whichever argument names each file.
Format timeloop_format();

}  // namespace tilewright
