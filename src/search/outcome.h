#pragma once

#include <cstdint>
#include <optional>

#include "core/base/error.h"

namespace tilewright {

enum class Status : std::uint8_t {
  proven,      // An answer that nothing beats.
  gap,         // An answer above its lower bound.
  infeasible,  // There is no answer.
  unknown,     // The budget ended before an answer or a proof that there is none.
};

// Thrown for Status::unknown. Front ends report it as they do any Infeasible.
class Undecided : public Infeasible {
 public:
  using Infeasible::Infeasible;
};

inline Status status_of(const Error& error) {
  return dynamic_cast<const Undecided*>(&error) != nullptr ? Status::unknown : Status::infeasible;
}

// Why a search has no answer, as a value that can be kept.
struct Failure {
  explicit Failure(const Infeasible& thrown) : error(thrown), status(status_of(thrown)) {}

  [[noreturn]] void raise() const {
    if (status == Status::unknown) throw Undecided(error.where(), error.cause(), error.remedy());
    throw Infeasible(error);
  }

  Infeasible error;
  Status status;
};

// How a search ended: with one of the two.
template <class Answer>
struct Outcome {
  std::optional<Answer> answer;
  std::optional<Failure> failure;

  Status status() const {
    if (answer) return answer->proven ? Status::proven : Status::gap;
    return failure ? failure->status : Status::unknown;
  }
};

}  // namespace tilewright
