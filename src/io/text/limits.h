#pragma once

#include "core/chip/architecture.h"

// Limits that several formats share. docs/commands.md states them all.
namespace tilewright {

inline constexpr int kMaxLevels = kMaxMemories + kMaxArrays + 1;
inline constexpr int kMaxPorts = 32;  // Of one memory.
inline constexpr Count kMaxOperators = 200'000;

}  // namespace tilewright
