#include "io/saved/saved_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/base/error.h"
#include "io/saved/abridged_json.h"
#include "io/text/file.h"

namespace tilewright {
namespace {

using Json = nlohmann::json;

constexpr const char* kRemedy =
    "give what 'map', 'eval', 'simulate' or 'schedule' prints with --json; a file from --save has "
    "no figures until 'eval' costs it";

// See AbridgedJson.
struct Document {
  const std::string& file;
  Json root;
  Json lists;
};

// Parses the text as it stands, for the place of its fault.
[[noreturn]] void refuse(std::string_view text, const std::string& file) {
  try {
    const Json unused = Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte - 1);
    throw BadInput({file, static_cast<int>(std::ranges::count(before, '\n')) + 1},
                   error.byte > text.size() ? "the JSON ends early" : "this is not JSON", kRemedy);
  } catch (const Json::out_of_range&) {
    throw BadInput({file}, "a number is too large", kRemedy);
  }
  throw BadInput({file}, "this is not JSON", kRemedy);
}

Document parse(std::string_view text, const std::string& file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw BadInput({file}, "the file is in UTF-16", "save it as UTF-8");
  }
  const AbridgedJson abridged = abridge(text);
  // The parser itself has no limit, and its callbacks make it quadratic.
  if (abridged.too_deep) {
    throw BadInput({file, *abridged.too_deep},
                   fmt::format("values are nested past the limit of {}", kMaxJsonDepth), kRemedy);
  }
  Document document{file, Json::parse(abridged.document, nullptr, /*allow_exceptions=*/false),
                    Json::parse(abridged.lists, nullptr, /*allow_exceptions=*/false)};
  if (document.root.is_discarded() || document.lists.is_discarded()) refuse(text, file);
  return document;
}

// A value, and the way to it for messages.
class Field {
 public:
  explicit Field(const Document& document) : document_(&document), json_(&document.root) {}

  bool has(const char* key) const {
    const auto found = json_->find(key);
    return found != json_->end() && !found->is_null();
  }

  Field operator[](const char* key) const {
    std::string path = path_.empty() ? key : path_ + "." + key;
    if (!has(key)) throw BadInput({document_->file}, fmt::format("'{}' is missing", path), kRemedy);
    return part((*json_)[key], std::move(path));
  }

  std::vector<Field> items() const {
    expect(json_->is_array(), "a list");
    std::vector<Field> items;
    for (const Json& item : *json_) {
      items.push_back(part(item, fmt::format("{}[{}]", path_, items.size())));
    }
    return items;
  }

  double amount() const {
    expect(json_->is_number() && json_->get<double>() >= 0, "a number, 0 or more");
    return json_->get<double>();
  }

  bool flag() const {
    expect(json_->is_boolean(), "true or false");
    return json_->get<bool>();
  }

  std::string text() const {
    expect(json_->is_string(), "text");
    return json_->get<std::string>();
  }

  std::string text_at(const char* key) const { return has(key) ? (*this)[key].text() : ""; }

  // One for the lists that are written alike.
  const Json* identity() const { return json_; }

  // The same text for equal values, however a file spells their numbers and orders their keys.
  std::string canonical() const { return with_reals().dump(); }

 private:
  Field part(const Json& json, std::string path) const {
    Field part(*document_);
    part.json_ = &json;
    part.depth_ = depth_ + 1;
    part.path_ = std::move(path);
    const bool taken_out = is_abridged_ && part.depth_ >= kSharedDepth && json.is_array();
    if (taken_out) part.json_ = &document_->lists[json.front().get<std::size_t>()];
    part.is_abridged_ = is_abridged_ && !taken_out;
    return part;
  }

  Json with_reals() const {
    if (!json_->is_structured()) return json_->is_number() ? Json(json_->get<double>()) : *json_;
    Json copy;
    for (const auto& item : json_->items()) copy[item.key()] = part(item.value(), "").with_reals();
    return copy;
  }

  void expect(bool holds, const char* what) const {
    if (!holds)
      throw BadInput({document_->file}, fmt::format("'{}' is not {}", path_, what), kRemedy);
  }

  const Document* document_;
  const Json* json_;
  std::string path_;
  int depth_ = 1;
  bool is_abridged_ = true;  // False inside a list that was taken out.
};

Cost cost_of(const Field& field) { return {field["energy_pj"].amount(), field["cycles"].amount()}; }

void read_search(const Field& search, SavedResult& result) {
  result.objective = search.text_at("objective");
  if (search.has("proven")) result.proven = search["proven"].flag();
  result.cut_off = search.has("cut_off") && search["cut_off"].flag();
}

void read_layers(const Field& root, SavedResult& result) {
  std::unordered_map<const Json*, std::string> nests;
  const auto text_of = [&](const Field& nest) {
    const auto [entry, is_new] = nests.try_emplace(nest.identity());
    if (is_new) entry->second = nest.canonical();
    return entry->second;
  };
  for (const Field& layer : root["layers"].items()) {
    result.entries.push_back({{layer["name"].text()},
                              cost_of(layer),
                              layer.text_at("bottleneck"),
                              layer.has("mapping") ? text_of(layer["mapping"]["nest"]) : ""});
  }
  const Field total = root["total"];
  if (total.has("search")) read_search(total["search"], result);
  if (!total.has("levels")) return;
  for (const Field& level : total["levels"].items()) {
    result.parts.push_back({level["name"].text(), level["energy_pj"].amount()});
  }
  for (const std::string part : {"compute", "interconnect", "leakage"}) {
    const double pj = total[(part + "_pj").c_str()].amount();
    if (pj > 0) result.parts.push_back({part, pj});
  }
}

void read_groups(const Field& root, SavedResult& result) {
  for (const Field& group : root["groups"].items()) {
    SavedEntry& entry = result.entries.emplace_back(SavedEntry{.cost = cost_of(group)});
    for (const Field& layer : group["layers"].items()) entry.layers.push_back(layer.text());
  }
  read_search(root.has("search") ? root["search"] : root, result);
}

}  // namespace

SavedResult parse_saved_result(std::string_view json, const std::string& file) {
  const Document document = parse(json, file);
  const Field root(document);
  if (root["schema"].amount() != 1) {
    throw BadInput({file}, "the result has a schema other than 1", "use a newer Tilewright");
  }
  if (!root.has("total") || !root["total"].has("energy_pj")) {
    throw BadInput({file}, "this result has no energy and cycles for each layer", kRemedy);
  }
  SavedResult result{.file = file,
                     .network = root.text_at("network"),
                     .chip = root.text_at(root.has("arch") ? "arch" : "chip"),
                     .clock_mhz = root.has("clock_mhz") ? root["clock_mhz"].amount() : 0,
                     .total = cost_of(root["total"])};
  if (root.has("groups")) {
    read_groups(root, result);
  } else {
    read_layers(root, result);
  }
  if (root.has("not_modelled")) {
    for (const Field& op : root["not_modelled"].items()) {
      result.not_modelled.push_back(op["name"].text());
    }
  }
  return result;
}

SavedResult read_saved_result(const std::string& path) {
  return parse_saved_result(read_file(path), path);
}

}  // namespace tilewright
