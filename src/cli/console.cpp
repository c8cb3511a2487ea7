#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>
#include <system_error>

#include "report/sections.h"
#include "report/text/text.h"

namespace tilewright::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

// A failure here has nowhere to be reported.
void print_aside(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  throw BadInput({}, "cannot write to standard output: " + std::generic_category().message(errno),
                 "");
}

void print_message(std::string_view kind, std::string_view text) {
  print_aside(fmt::format("{}: {}\n", kind, printable_lines(text)));
}

void print_notices(Notices& notices) {
  std::set<std::string_view> printed;
  for (const std::string& notice : notices) {
    if (printed.insert(notice).second) print_message("note", notice);
  }
  notices.clear();
}

ProgressLine::ProgressLine(Session& session) {
  session.on_progress = [this](std::string_view state, std::string_view on_stop) {
    show(state, on_stop);
  };
  session.on_doubling = [this](const Doubling& doubling) {
    show("searching again with twice " + resource_text(doubling), "skips the rest");
  };
}

ProgressLine::~ProgressLine() {
  if (needs_clearing_) print_aside(kClearLine);
}

void ProgressLine::show(std::string_view state, std::string_view on_stop) {
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  needs_clearing_ = isatty(STDERR_FILENO) != 0;
  next_ = now + std::chrono::milliseconds{needs_clearing_ ? 100 : 5000};
  const std::string line =
      fmt::format("{:.0f} s: {}{}{}", std::chrono::duration<double>(now - start_).count(),
                  printable(state), on_stop.empty() ? "" : "; Ctrl-C ", on_stop);
  print_aside(needs_clearing_ ? kClearLine + line : line + '\n');
}

}  // namespace tilewright::cli
