#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "io/peers/timeloop/sections.h"
#include "io/text/file.h"

namespace tilewright::timeloop {
namespace {

constexpr int kMaxIncludes = 64;
constexpr std::size_t kMaxIncludeLine = 2048;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::optional<std::string> included_by(std::string_view line) {
  if (line.size() > kMaxIncludeLine || line.find("{{") == std::string_view::npos) return {};
  static const std::regex call{
      R"re(\s*\{\{-?\s*include(?:_text)?\(\s*['"]([^'"]+)['"]\s*\)\s*-?\}\}\s*(?:#.*\s*)?)re"};
  std::cmatch match;
  if (!std::regex_match(line.data(), line.data() + line.size(), match, call)) return {};
  return match.str(1);
}

template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    visit(text.substr(0, end), number);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

class Paster {
 public:
  YamlFile parse(const Document& document) {
    paste(document.bytes, document.name);
    return parse_yaml(text_, document.name, origins_);
  }

 private:
  void paste(std::string_view text, const std::string& file) {
    origins_.push_back({lines_ + 1, {file, 1}});
    for_each_line(text, [&](std::string_view line, int number) {
      if (const std::optional<std::string> path = included_by(line)) {
        include(*path, {file, number});
        origins_.push_back({lines_ + 1, {file, number + 1}});
        return;
      }
      const std::string_view code = line.substr(0, line.find('#'));
      if (code.find("{{") != std::string_view::npos || code.find("{%") != std::string_view::npos) {
        throw BadInput({file, number}, "this template code is not supported",
                       "only {{include_text('file')}} on a line of its own is; give the files "
                       "that the template joins as arguments");
      }
      text_.append(line).push_back('\n');
      ++lines_;
    });
  }

  void include(const std::string& name, const SourceLocation& where) {
    const std::string path = path_beside(where.file, name);
    std::string text;
    try {
      text = read_file(path, kMaxYamlBytes);
    } catch (const BadInput& error) {
      throw BadInput(where, fmt::format("'{}' cannot be included: {}", path, error.cause()),
                     "its path starts from the folder of this file");
    }
    included_bytes_ += text.size();
    if (++includes_ > kMaxIncludes || included_bytes_ > kMaxYamlBytes) {
      throw BadInput(where, "too much is included",
                     fmt::format("the limit is {} files and {}; check that none includes itself",
                                 kMaxIncludes, format_bits(Count{kMaxYamlBytes} * 8)));
    }
    paste(text, path);
  }

  std::string text_;
  std::vector<TextOrigin> origins_;
  int lines_ = 0;
  int includes_ = 0;
  std::size_t included_bytes_ = 0;
};

}  // namespace

bool is_template(std::string_view text) {
  if (text.size() > kMaxYamlBytes) return false;
  bool found = false;
  for_each_line(text, [&](std::string_view line, int /*number*/) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    found = found || line.starts_with("{{") || line.starts_with("{%");
  });
  return found;
}

const YamlFile& expand(const Document& document) {
  if (!document.parsed && is_template(document.bytes)) document.parsed = Paster{}.parse(document);
  return document.yaml();
}

}  // namespace tilewright::timeloop
