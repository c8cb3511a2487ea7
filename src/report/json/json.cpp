#include "report/json/json.h"

namespace tilewright {
namespace {

constexpr int kIndent = 2;
constexpr std::size_t kLongItem = 1 << 15;

// Bytes that are no UTF-8 become U+FFFD.
std::string indented(const Json& value) {
  return value.dump(kIndent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Json json_object(std::size_t keys) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(keys);
  return object;
}

std::string json_text(const Json& document) { return indented(document) + '\n'; }

std::string json_text(Json document, const std::string& key, std::size_t count,
                      const std::function<Json(std::size_t)>& item) {
  document[key] = Json::array();
  std::string text = json_text(document);
  if (count == 0) return text;
  text.resize(text.rfind(']'));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t before = text.size();
    const std::string own = indented(item(i));
    if (i > 0) text += ',';
    // A line break within a string is escaped, so each one here ends a line.
    for (std::size_t start = 0, end = 0; start < own.size(); start = end + 1) {
      end = std::min(own.find('\n', start), own.size());
      text.append("\n    ").append(own, start, end - start);
    }
    if (i == 0) text.reserve(text.size() + (std::min(text.size() - before, kLongItem) * count));
  }
  text += "\n  ]\n}\n";
  return text;
}

}  // namespace tilewright
