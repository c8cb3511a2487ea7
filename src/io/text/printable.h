#pragma once

#include <string>
#include <string_view>

namespace tilewright {

// Valid UTF-8 on one line, which cannot steer a terminal: all else becomes an escape, as "\x1b".
std::string printable(std::string_view text);

// The same for each line of a message.
std::string printable_lines(std::string_view text);

}  // namespace tilewright
