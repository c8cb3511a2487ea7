#include "core/base/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace tilewright {
namespace {

constexpr std::size_t kLongestCompared = 256;  // The work grows with the square of the length.

// what() would end at a zero byte.
std::string without_zeros(std::string text) {
  std::ranges::replace(text, '\0', '?');
  return text;
}

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

Error::Error(SourceLocation where, std::string cause, std::string remedy)
    : std::runtime_error(
          without_zeros(located(where, remedy.empty() ? cause : cause + "\n  " + remedy))),
      where_(std::move(where)),
      cause_(std::move(cause)),
      remedy_(std::move(remedy)) {}

std::string located(const SourceLocation& where, const std::string& text) {
  if (where.file.empty()) return text;
  if (where.line == 0) return fmt::format("{}: {}", where.file, text);
  return fmt::format("{}:{}: {}", where.file, where.line, text);
}

std::string suggest(const std::string& name, const std::vector<std::string>& known) {
  if (known.empty()) return "remove it";
  const std::string* nearest = nullptr;
  std::size_t least = name.size() / 2 + 1;
  for (const std::string& candidate : known) {
    const auto [shorter, longer] = std::minmax({name.size(), candidate.size()});
    if (longer - shorter >= least || longer > kLongestCompared) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  const auto shown = static_cast<std::ptrdiff_t>(std::min<std::size_t>(known.size(), 24));
  return fmt::format("use one of: {}{}", fmt::join(known.begin(), known.begin() + shown, ", "),
                     known.begin() + shown == known.end() ? "" : ", ...");
}

}  // namespace tilewright
