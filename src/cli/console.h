#pragma once

#include <chrono>
#include <string_view>

#include "commands/request/requests.h"

namespace tilewright::cli {

// To standard output. Throws BadInput when it cannot be written.
void print_result(std::string_view text);

// To standard error, as is all else here.
void print_message(std::string_view kind, std::string_view text);

// Prints each distinct notice, and empties the list.
void print_notices(Notices& notices);

// Shows a session's progress while it lives. It is silent in a run's first second. Then it rewrites
// one line on a terminal, and elsewhere adds a line every few seconds.
class ProgressLine {
 public:
  explicit ProgressLine(Session& session);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  void show(std::string_view state, std::string_view on_stop);

  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::seconds{1};
  bool needs_clearing_ = false;
};

}  // namespace tilewright::cli
