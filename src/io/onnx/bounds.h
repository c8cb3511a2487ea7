#pragma once

#include <cstddef>

#include "core/base/count.h"

// The limits that docs/commands.md states.
namespace tilewright::onnx_import {

inline constexpr Count kMaxNodes = 200'000;       // With functions expanded, calls included.
inline constexpr Count kMaxEdges = 2'000'000;     // Their inputs, outputs and attribute values.
inline constexpr Count kBytesPerEdge = 64;        // Long names count against that limit too.
inline constexpr Count kMaxMessages = 4'000'000;  // Records in the file.
inline constexpr int kMaxNesting = 24;            // Of graphs and function calls.
inline constexpr Count kMaxUnrolled = 20'000;     // Nodes that one loop may become.
inline constexpr int kMaxRank = 16;
inline constexpr std::size_t kMaxGraphBytes = std::size_t{128} << 20;  // The file less its weights.
inline constexpr Count kMaxFolded = 1024;  // Elements of a constant whose values are followed.
inline constexpr Count kMaxFoldedInAll = 4'000'000;

}  // namespace tilewright::onnx_import
