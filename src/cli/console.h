#pragma once

#include <chrono>
#include <string_view>

#include "commands/finding.h"
#include "core/base/error.h"

namespace tilewright::cli {

// To standard output. Throws BadInput when it cannot be written.
void print_result(std::string_view text);

// To standard error, as are the next two.
void print_message(std::string_view kind, std::string_view text);

// Prints each distinct notice, and empties the list.
void print_notices(Notices& notices);

// Silent in a run's first second. Then it rewrites one line on a terminal, and elsewhere adds a
// line every few seconds.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view text);

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::seconds{1};
  bool needs_clearing_ = false;
};

// The line must outlive the result.
DoublingProgress show_doublings(ProgressLine& line);

}  // namespace tilewright::cli
