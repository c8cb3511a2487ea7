#pragma once

#include <optional>

#include "core/base/error.h"
#include "tilewright/error.h"

namespace tilewright::api {

// Runs `work`, and turns the errors of the modules into the public ones.
template <class Work>
auto with_public_errors(Work work) {
  try {
    return work();
  } catch (const tilewright::Infeasible& error) {
    throw Infeasible(error.what());
  } catch (const tilewright::Error& error) {
    throw BadInput(error.what());
  }
}

inline void check_time_limit(std::optional<double> seconds) {
  if (seconds && !(*seconds >= 0)) throw BadInput("the time limit must be 0 seconds or more");
}

}  // namespace tilewright::api
