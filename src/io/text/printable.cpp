#include "io/text/printable.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilewright {
namespace {

// fmt's debug format does the escaping. The characters of `kept` pass round it.
std::string escape_all_but(std::string_view text, std::string_view kept) {
  std::string escaped;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(kept), text.size());
    const std::string quoted = fmt::format("{:?}", text.substr(0, length));
    escaped.append(quoted, 1, quoted.size() - 2).append(text.substr(length, 1));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return escaped;
}

}  // namespace

std::string printable(std::string_view text) { return escape_all_but(text, "\"\\"); }

std::string printable_lines(std::string_view text) { return escape_all_but(text, "\"\\\n"); }

}  // namespace tilewright
