#pragma once

#include "core/base/cost.h"
#include "core/chip/architecture.h"

namespace tilewright {

// Of one bit that is read or written where it lies, past any loop nest. With `timed`, bandwidth
// takes time.
Cost direct_price(const Memory& host, Role role, bool written, bool timed);

}  // namespace tilewright
