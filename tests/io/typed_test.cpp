// Files as people type and paste them.
#include "core/base/units.h"
#include "files.h"
#include "io/costs/costs.h"
#include "io/text/yaml.h"

namespace tilewright::testing {
namespace {

using Typed = WithFiles;

std::string fault_in(const std::string& text) {
  return refusal([&] { parse_yaml(text, "f"); });
}

TEST_F(Typed, SpacesOfAnyKindInQuantities) {
  EXPECT_EQ(parse_count("1\u00a0024"), 1024);
  EXPECT_EQ(parse_number("1\u202f900.5"), 1900.5);
  EXPECT_EQ(parse_size("4\tKiB", {}).amount, 32768);
}

TEST_F(Typed, BandwidthsOfDataSheets) {
  EXPECT_EQ(parse_bandwidth("4 GBps", 500, {}), 64);
  EXPECT_EQ(parse_bandwidth("4 Gbps", 500, {}), 8);
}

TEST_F(Typed, APointThatMayMarkThousands) {
  EXPECT_THAT(refusal([] { parse_size("4.096 B", {}); }), HasSubstr("may mark thousands"));
  EXPECT_THAT(refusal([] { parse_size("1.500 elements", {}); }), HasSubstr("may mark thousands"));
  EXPECT_THAT(refusal([] { parse_size("0.3 B", {}); }), HasSubstr("no whole number of bits"));
  EXPECT_EQ(parse_size("0.5 B", {}).amount, 4);
  EXPECT_EQ(parse_size("1.500 MB", {}).amount, 12'000'000);
  EXPECT_THAT(error("layers: [{einsum: 'O[k] = I[k]', sizes: {k: 1.000}}]"),
              HasSubstr("net.yaml:1: 'k' is 1.000, whose point may mark thousands"));
}

TEST_F(Typed, ACommaThatMarksThousandsInAList) {
  EXPECT_THAT(fault_in("shape: [1, 1,024]"), HasSubstr("f:1: the comma in '1,024'"));
  EXPECT_EQ(parse_yaml("[1,0,0.5,128, 024]", "f").root.items().size(), 5);
}

TEST_F(Typed, ACommaThatMayMarkThousandsInAShape) {
  const auto read = [&](const std::string& shape) {
    notices.clear();
    load("tensors: [{name: x, shape: " + shape + "}]\nlayers: [{op: A, inputs: [x]}]");
    return notices;
  };
  const auto is_noted = ::testing::Contains(HasSubstr("net.yaml:1: '1,500' is read as two values"));
  EXPECT_THAT(read("[8, 1,500]"), is_noted);
  EXPECT_THAT(read("[8,1,500,2,500]"), is_noted);
  EXPECT_EQ(read("[8, 1, 500]"), read("[8,1,50]"));
  EXPECT_THAT(notices, Not(::testing::Contains(HasSubstr("two values"))));
}

TEST_F(Typed, ADefaultValueOutlivesItsTemporary) {
  const std::vector<Yaml>& entries = Yaml{}.entries();
  EXPECT_EQ(&entries, &Yaml{}.entries());
  EXPECT_TRUE(entries.empty());
}

TEST_F(Typed, ALevelWithAnEmptyName) {
  EXPECT_THAT(error("", "levels: [{memory: m}, {array: '', size: 2}, {compute: c}]"),
              HasSubstr("chip.yaml:1: a level has no name"));
}

TEST_F(Typed, ANameInLatin1IsWrittenAsItCame) {
  for (const std::string text : {"Gr\xf6sse", "Gr\xf6sse[k] = \"a\\b\"\n"}) {
    EXPECT_EQ(parse_yaml("a: " + yaml_scalar(text), "f").root.at("a").text(), text);
  }
}

TEST_F(Typed, CurlyQuotes) {
  const Job job =
      load("layers:\n- name: \u2018a\u2019\n  einsum: \u201cO[k] = I[k]\u201d\n  sizes: {k: 4}");
  EXPECT_EQ(layers_of(job.network).at(0)->name, "a");
  EXPECT_THAT(fault_in("a: [\u201cK, 4\u201d]"), HasSubstr("straight quotes"));
  EXPECT_THAT(fault_in("a: {b: \u201cO[k] = I[k]\u201d}"), HasSubstr("straight"));
  for (const std::string text : {"\u201ca\u201d", "\u201ca"}) {
    EXPECT_EQ(parse_yaml(yaml_scalar(text), "f").root.text(), text);
  }
  EXPECT_EQ(parse_yaml("\u201cEdge\u201d chip", "f").root.text(), "\u201cEdge\u201d chip");
}

TEST_F(Typed, SlipsOfSyntaxAreNamed) {
  EXPECT_THAT(fault_in("a:\n  - b: 1\n  \u2013 b: 2\n"), HasSubstr("a plain '-'"));
  EXPECT_THAT(fault_in("// note\n{\"a\": 1}"), HasSubstr("a comment with '#'"));
  EXPECT_THAT(fault_in("a: 1\nb:2\nc: 3\n"), HasSubstr("a colon and a space"));
  EXPECT_THAT(fault_in(R"(costs: "C:\Users\me.csv")"), HasSubstr("a path with '/'"));
}

TEST_F(Typed, WindowsPaths) {
  std::filesystem::create_directory(folder / "parts");
  save("parts/costs.csv", "component,width,read_pj\nrom,8,7\n");
  const Job job =
      load("", "costs: .\\parts\\costs.csv\nlevels: [{memory: m, component: rom}, {compute: c}]");
  EXPECT_EQ(std::get<Memory>(job.chip.value_or(Architecture{}).levels.at(0)).pj[Direction::read],
            7);
  save("parts/empty.yaml", "variables: {}\n");
  EXPECT_THAT(error("{{include_text('parts\\empty.yaml')}}\n"), HasSubstr("has 'problem:'"));
}

TEST_F(Typed, ACostTableWithARowOfUnits) {
  const CostTable table =
      read_costs("component;width;read_pj\n;bits;pJ\nrom;8;1\u00a0900,5\n", "t", notices);
  EXPECT_EQ(table.price("rom", {.width = 8}).read_pj, 1900.5);
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(Typed, AZeroByteDoesNotEndAMessage) {
  EXPECT_THAT(refusal([] { parse_size(std::string{"4\0B", 3}, {}); }), HasSubstr("is no size"));
}

}  // namespace
}  // namespace tilewright::testing
