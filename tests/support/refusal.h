#pragma once

#include <string>

#include "core/base/error.h"

namespace tilewright::testing {

inline const std::string kAccepted = "(accepted)";

// The message of the BadInput that a call throws, or kAccepted.
template <class Call>
std::string refusal(Call call) {
  try {
    call();
  } catch (const BadInput& error) {
    return error.what();
  }
  return kAccepted;
}

}  // namespace tilewright::testing
