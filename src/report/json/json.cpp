#include "report/json/json.h"

#include "report/json/writer.h"

namespace tilewright {

std::string json_text(const Json& document) {
  JsonWriter writer;
  writer.tree(document);
  return std::move(writer).text() + '\n';
}

}  // namespace tilewright
