#pragma once

#include "core/base/error.h"

namespace tilewright::mapper {

// The remedy of a failure that proves nothing, and of no other.
inline constexpr const char* kRaiseTheTimeLimit = "raise the time limit";

// Whether a search ended before it found a mapping, so that there may be one.
inline bool is_out_of_time(const Error& error) { return error.remedy() == kRaiseTheTimeLimit; }

}  // namespace tilewright::mapper
