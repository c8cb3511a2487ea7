#include "report/html/html.h"

#include <algorithm>

namespace tilewright {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): only the compiler knows the length.
constexpr char kPage[] =
#include "page.inc"
    ;
constexpr std::string_view kPlace = "%RESULT%";

// In JSON, a line can end only between values, and '<' can stand only in a string. Without '<',
// no text can end the script element or open a comment in it.
class Embedder {
 public:
  std::string_view embed(std::string_view json) {
    text_.clear();
    for (const char *at = json.data(), *end = at + json.size(); at != end;) {
      if (in_indent_) at = std::find_if(at, end, [](char c) { return c != ' '; });
      if (at == end) break;
      const char* stop = std::find_if(at, end, [](char c) { return c == '\n' || c == '<'; });
      text_.append(at, stop - at);
      in_indent_ = stop != end && *stop == '\n';
      if (stop == end) break;
      if (*stop == '<') text_ += "\\u003c";
      at = stop + 1;
    }
    return text_;
  }

 private:
  std::string text_;
  bool in_indent_ = false;
};

}  // namespace

void write_html(const Streamed& json, const ByteSink& write) {
  const std::string_view blank(kPage, sizeof kPage - 1);
  const std::size_t place = blank.find(kPlace);
  write(blank.substr(0, place));
  Embedder embedder;
  json([&](std::string_view piece) { write(embedder.embed(piece)); });
  write(blank.substr(place + kPlace.size()));
}

}  // namespace tilewright
