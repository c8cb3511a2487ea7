#include "report/html/html.h"

namespace tilewright {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): only the compiler knows the length.
constexpr char kPage[] =
#include "page.inc"
    ;
constexpr std::string_view kPlace = "%RESULT%";

// In JSON, a line can end only between values, and '<' can stand only in a string. Without '<',
// no text can end the script element or open a comment in it.
void append_embedded(std::string_view json, std::string& page) {
  bool in_indent = false;
  for (const char c : json) {
    in_indent = c == '\n' || (in_indent && c == ' ');
    if (c == '<') {
      page += "\\u003c";
    } else if (!in_indent) {
      page += c;
    }
  }
}

}  // namespace

std::string to_html(std::string_view json) {
  const std::string_view blank(kPage, sizeof kPage - 1);
  const std::size_t place = blank.find(kPlace);
  std::string page(blank.substr(0, place));
  append_embedded(json, page);
  page += blank.substr(place + kPlace.size());
  return page;
}

}  // namespace tilewright
