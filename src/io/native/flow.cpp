#include "io/native/flow.h"

#include <fmt/format.h>

namespace tilewright::native {

Fields& Fields::add(const std::string& key, const std::string& value) {
  fields_.push_back(yaml_scalar(key) + (value.starts_with('\n') ? ":" : ": ") + value);
  return *this;
}

Fields& Fields::add_if(bool wanted, const std::string& key, const std::string& value) {
  return wanted ? add(key, value) : *this;
}

Fields& Fields::add_text(const std::string& key, const std::string& text) {
  return text.empty() ? *this : add(key, yaml_scalar(text));
}

Fields& Fields::add_names(const std::string& key, const Keys& names) {
  return add_if(!names.empty(), key, name_list(names));
}

Fields& Fields::add_map(const std::string& key, const Fields& map) {
  return add_if(!map.empty(), key, map.flow());
}

Fields& Fields::add_number(const std::string& key, double value, double usual) {
  return add_if(value != usual, key, number_text(value));
}

Fields& Fields::add_items(const std::string& key, const std::vector<std::string>& items) {
  return add(key, block_list(items));
}

std::string block_list(const std::vector<std::string>& items) {
  std::string text = items.empty() ? "[]" : "";
  for (const std::string& item : items) {
    text += "\n  - ";
    std::size_t start = 0;
    for (std::size_t end = 0; (end = item.find('\n', start)) != std::string::npos;
         start = end + 1) {
      text.append(item, start, end - start).append("\n    ");
    }
    text.append(item, start);
  }
  return text;
}

std::string Fields::flow() const { return fmt::format("{{{}}}", fmt::join(fields_, ", ")); }

std::string Fields::block() const { return fmt::format("{}", fmt::join(fields_, "\n")); }

// YAML 1.1 takes "1e-05" for text.
std::string number_text(double value) {
  std::string text = fmt::format("{}", value);
  const std::size_t mark = text.find_first_of(".e");
  return mark != std::string::npos && text[mark] == 'e' ? text.insert(mark, ".0") : text;
}

std::string figure_text(double value, const UsualRange& usual) {
  return usual.holds(value) ? number_text(value) : number_text(value) + ' ' + usual.unit;
}

std::string flow_list(const std::vector<std::string>& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

std::string name_list(const Keys& names) {
  std::vector<std::string> values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(yaml_scalar(name));
  return flow_list(values);
}

Fields versioned() { return Fields{}.add("version", std::to_string(kVersion)); }

}  // namespace tilewright::native
