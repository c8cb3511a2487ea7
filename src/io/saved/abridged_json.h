#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tilewright {

inline constexpr int kMaxJsonDepth = 32;

// The depth of a layer's values: in the document, its list, the layer and themselves.
inline constexpr int kSharedDepth = 4;

// Most of a result is lists that equal layers repeat, and parsing is slow. So each list at
// kSharedDepth or deeper is taken out, and `[N]` stands for it. Both texts are JSON if and only if
// the whole was.
struct AbridgedJson {
  std::string document;
  std::string lists;            // A list of the distinct ones, of which that is item N.
  std::optional<int> too_deep;  // The line at which values are nested past kMaxJsonDepth.
};

AbridgedJson abridge(std::string_view json);

}  // namespace tilewright
