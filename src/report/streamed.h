#pragma once

#include <functional>
#include <string>

#include "io/text/file.h"

namespace tilewright {

// Hands over a text piece by piece.
using Streamed = std::function<void(const ByteSink&)>;

inline std::string gathered(const Streamed& text) {
  std::string whole;
  text([&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace tilewright
