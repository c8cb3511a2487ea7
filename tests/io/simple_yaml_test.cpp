#include "io/text/simple_yaml.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <optional>
#include <random>
#include <sstream>

#include "io/builtin/builtin.h"
#include "support/effort.h"

namespace tilewright {
namespace {

using YAML::anchor_t;
using YAML::Mark;
using Style = YAML::EmitterStyle::value;

// A line for each event.
struct Transcript final : YAML::EventHandler {
  void add(std::string_view event, const Mark& mark = {}, anchor_t anchor = YAML::NullAnchor) {
    text += fmt::format("{} at {} on {}, &{}\n", event, mark.pos, mark.line, anchor);
  }
  void OnDocumentStart(const Mark& mark) override { add("document", mark); }
  void OnDocumentEnd() override { add("end"); }
  void OnNull(const Mark& mark, anchor_t anchor) override { add("null", mark, anchor); }
  void OnAlias(const Mark& mark, anchor_t anchor) override { add("alias", mark, anchor); }
  void OnScalar(const Mark& mark, const std::string& tag, anchor_t anchor,
                const std::string& value) override {
    add(fmt::format("{}<{}>", tag, value), mark, anchor);
  }
  void OnSequenceStart(const Mark& mark, const std::string& tag, anchor_t anchor, Style) override {
    add(tag + "[", mark, anchor);
  }
  void OnMapStart(const Mark& mark, const std::string& tag, anchor_t anchor, Style) override {
    add(tag + "{", mark, anchor);
  }
  void OnSequenceEnd() override { add("]"); }
  void OnMapEnd() override { add("}"); }

  std::string text;
};

std::optional<std::string> simple_events(std::string_view text) {
  Transcript transcript;
  return parse_simple_yaml(text, transcript) ? std::optional{transcript.text} : std::nullopt;
}

// A second document is a difference already.
std::string library_events(std::string_view text) {
  Transcript transcript;
  std::istringstream stream{std::string{text}};
  try {
    YAML::Parser parser{stream};
    if (parser.HandleNextDocument(transcript)) parser.HandleNextDocument(transcript);
  } catch (const YAML::Exception& error) {
    return error.what();
  }
  return transcript.text;
}

const std::vector<std::string> kSimple{
    "# top\na: 1 # one\n\nb:\n  c: x y\n  # inner\n  d:\ne: ~\n'f g' : \"h: #\"\n",
    "a:\n- 1\n-   - I2, tl\n    - -3\n- k: v\n  l:\n  - m\n-\n  n: o:p#q\nb: µ",
    R"(- &x
  a: &y [1,500, 'z', ]
- &z {<<: *x, b: *y}
- c: &w
    - *z
  d:
    [&v e,
 *v]
)",
    "{\"a\":1, \"b\": [true, null, {}],\n  \"c\": {\n    \"d\": -1.5e3\n  },\n e: \"\"}\n",
    "  a:\n    b\n  c: [\n  d\n\n  # e\n  ]\n  f: &g 'h\\'\n",
};

TEST(SimpleYaml, ReadsCommonFormsAndEveryBuiltinAsTheLibraryDoes) {
  std::vector<std::string_view> texts(kSimple.begin(), kSimple.end());
  for (const Builtin& chip : builtin_chips()) texts.push_back(chip.text);
  for (const Builtin& network : builtin_networks()) texts.push_back(network.text);
  for (const std::string_view text : texts) EXPECT_EQ(simple_events(text), library_events(text));
}

TEST(SimpleYaml, LeavesTheRestToTheLibrary) {
  for (const char* text : {"",          "word",
                           "a: b\n  c", "a: |\n  b",
                           "a: !tag b", "a: \"b\\n\"",
                           "a: 'b''c'", "a:\tb",
                           "a: b\r\n",  "---\na: b",
                           "a: b\n...", "\ufeffa: b",
                           "? a\n: b",  "[a: b]",
                           "{a}",       "a: *b",
                           "a: b: c",   "[a",
                           "[a]]",      "&a b: c",
                           "- &a b: c", "a:\n  b: c\n d: e"}) {
    EXPECT_EQ(simple_events(text), std::nullopt) << text;
  }
  EXPECT_EQ(simple_events(std::string(1025, 'k') + ": v"), std::nullopt);
}

TEST(SimpleYaml, AgreesWithTheLibraryOnEveryDamagedTextThatItReads) {
  const std::vector<std::string> pieces{
      "",  "",  " ", "  ", "\n", "\n",  "\n  ", "\n- ", "- ", "-",    ":",   ": ",  ":\n",
      ",", "[", "]", "{",  "}",  "[]",  "#",    " #",   "'",  "\"",   "&x ", "*x",  "&",
      "?", "!", "|", "%",  "a",  "k: ", "null", "~",    "\\", "\x7f", "---", "...", "\n#\n"};
  std::mt19937 random(1);
  const int cases = at_effort(20'000);
  int read = 0;
  for (int i = 0; i < cases; ++i) {
    std::string text = kSimple[random() % kSimple.size()];
    if (random() % 2 == 0) text.resize(random() % text.size());
    for (auto edits = 1 + random() % 4; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      const std::size_t length = random() % 3;
      text.replace(at, length, pieces[random() % pieces.size()]);
    }
    const std::optional<std::string> events = simple_events(text);
    if (!events) continue;
    ASSERT_EQ(*events, library_events(text)) << text;
    ++read;
  }
  EXPECT_GT(read, cases / 20);
}

}  // namespace
}  // namespace tilewright
