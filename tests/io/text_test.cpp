// Numbers, units, einsums, YAML and files.
#include "core/base/units.h"
#include "core/workload/einsum.h"
#include "files.h"
#include "io/text/yaml.h"

namespace tilewright::testing {
namespace {

TEST(Units, CountsAsPeopleTypeThem) {
  for (const char* text :
       {"1024", "1,024", "1_024", "1 024", "+1024", "1024.0", "1.024e3", "0x400"}) {
    EXPECT_EQ(parse_count(text), 1024) << text;
  }
  for (const char* text :
       {"", "1,5", "0,500", "1.5", "1e19", "9223372036854775808", "nan", "12k"}) {
    EXPECT_EQ(parse_count(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_count("9223372036854775807"), kUnlimited);
  EXPECT_EQ(parse_number("1,024"), std::nullopt);
}

TEST(Units, Sizes) {
  const std::pair<const char*, Count> cases[] = {
      {"24 bits", 24},      {"32B", 256},           {"2 KiB", 16384},
      {"2 kB", 16000},      {"2 KB", 16384},        {"1.5 MB", 12'000'000},
      {"1 Mibit", 1 << 20}, {"2,048 bytes", 16384}, {"unlimited", kUnlimited}};
  for (const auto& [text, bits] : cases) EXPECT_EQ(parse_size(text, {}).amount, bits) << text;
  EXPECT_TRUE(parse_size("12 Elements", {}).in_elements);
  EXPECT_THAT(refusal([] { parse_size("512", {}); }), HasSubstr("no unit"));
  EXPECT_THAT(refusal([] { parse_size("4 kb", {}); }), HasSubstr("bits or bytes"));
  EXPECT_THAT(refusal([] { parse_size("1,5 MB", {}); }), HasSubstr("comma"));
  EXPECT_THAT(refusal([] { parse_size("9999999 TiB", {}); }), HasSubstr("overflows"));
}

TEST(Units, BandwidthClockAndEnergy) {
  EXPECT_EQ(parse_bandwidth("64", 0, {}), 64);
  EXPECT_EQ(parse_bandwidth("16 B/cycle", 0, {}), 128);
  EXPECT_EQ(parse_bandwidth("4 GB/s", 500, {}), 64);
  EXPECT_THAT(refusal([] { parse_bandwidth("4 GB/s", 0, {}); }), HasSubstr("clock"));
  EXPECT_THAT(refusal([] { parse_bandwidth("0", 0, {}); }), HasSubstr("above zero"));
  EXPECT_EQ(parse_megahertz("1.5 GHz", {}), 1500);
  EXPECT_DOUBLE_EQ(parse_picojoules("40 fJ", {}), 0.04);
  EXPECT_DOUBLE_EQ(parse_picojoules("2e-3", {}), 0.002);
}

TEST(Einsum, SpellingsOfOneLayerAgree) {
  for (const char* text : {"O[k,x] += W[k,r] * I[2*x+r]", "O[k][x]+=W[k][r]*I[2x+r]",
                           " O[k, x] = W[k, r] * I[x*2 + r]"}) {
    EXPECT_EQ(format_einsum(parse_einsum(text)), "O[k,x] += W[k,r] * I[2*x+r]");
  }
  EXPECT_EQ(parse_einsum("O[x] += W[r] * I[x+r-1]").operands[2].indices[0].pad_before, 1);
}

TEST(Einsum, KindAndRolesFollowTheForm) {
  EXPECT_EQ(parse_einsum("O[m,n] += A[m] * B[n]").operands[1].role, Role::weight);
  EXPECT_EQ(parse_einsum("O[m] = A[m] * B[m]").operands[1].role, Role::input);
  EXPECT_EQ(parse_einsum("O[m] = A[m] + B").kind, LayerKind::elementwise);
  EXPECT_EQ(parse_einsum("O[x] max= I[2*x+r]").kind, LayerKind::pooling);
  EXPECT_EQ(parse_einsum("O[] += I[x]").kind, LayerKind::pooling);
}

TEST(Einsum, FaultsAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"O[x] += W[r] * I[x+r", "']' is missing"},
      {"O[x] I[x]", "'+='"},
      {"O[x] += I[x-r]", "subtracts"},
      {"O[x] += A[x,r] + B[r]", "sum of operands"},
      {"O[x] = I[99999999999999999999*x]", "overflows"}};
  for (const auto& row : cases)
    EXPECT_THAT(refusal([&] { parse_einsum(row.first); }), HasSubstr(row.second));
}

TEST(Yaml, MergesAliasesAndKeepsLines) {
  const YamlFile file = parse_yaml("a: &x {p: 1, q: 2}\nb:\n  <<: *x\n  q: 3\n  q: 4\n", "f");
  const Yaml b = file.root.at("B");
  EXPECT_EQ(b.at("p").count(), 1);
  EXPECT_EQ(b.at("q").count(), 4);
  EXPECT_THAT(refusal([&] { file.refuse_duplicates(); }),
              HasSubstr("f:5: the key 'q' is given twice"));
}

TEST(Yaml, LimitsAndSyntax) {
  const auto fault = [](const std::string& text) {
    return refusal([&] { parse_yaml(text, "f"); });
  };
  std::string doubling = "- &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string before = "*a" + std::to_string(i - 1);
    doubling.append("- &a")
        .append(std::to_string(i))
        .append(" [")
        .append(before)
        .append(", ")
        .append(before)
        .append("]\n");
  }
  EXPECT_THAT(fault(doubling), HasSubstr("too many values"));
  EXPECT_THAT(fault(std::string(100, '[') + std::string(100, ']')), HasSubstr("too deeply"));
  EXPECT_THAT(fault("&a [*a]"), HasSubstr("its own anchor"));
  EXPECT_THAT(fault("a: 1\n---\na: 2\n"), HasSubstr("f:3: a second document"));
  EXPECT_THAT(fault("a: {b: 1\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(fault("```yaml\na: 1\n```\n"), HasSubstr("remove the lines of ```"));
  EXPECT_THAT(fault("a:\u00a01\nb: 2\n"), HasSubstr("no-break spaces"));
  EXPECT_EQ(parse_yaml("# note\ra: 1\rb: 2\r", "f").root.at("b").count(), 2);
  EXPECT_THAT(fault(","), HasSubstr("not valid YAML"));
}

TEST(Yaml, AnyNameReadsBack) {
  for (const std::string name :
       {"",   "a: b", "null", "~",          "Null", "x,y", "[0]", "#1",   " a", "a\nb", "\"'",
        "*a", "a?b",  "é",    "/l1/Conv:0", "-",    "a:",  "y",   "a #b", "<<", "---"}) {
    const std::string text = yaml_scalar(name);
    EXPECT_EQ(parse_yaml("{k: " + text + "}", "f").root.at("k").text(), name);
    EXPECT_EQ(parse_yaml("k: " + text + "\n", "f").root.at("k").text(), name);
  }
}

using Files = WithFiles;

TEST_F(Files, ReplacingKeepsLinksAndLeavesNoDraft) {
  const std::string path = save("out", "old");
  std::filesystem::create_symlink(path, folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(MappedFile{path}.bytes(), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder}, {}), 2);
  EXPECT_THAT(refusal([&] { write_file(folder / "no" / "out", "x"); }), HasSubstr("cannot write"));
  EXPECT_THAT(refusal([&] { read_file(path, 2); }), HasSubstr("too large"));
  EXPECT_THAT(refusal([&] { read_file(folder); }), HasSubstr("directory"));
}

}  // namespace
}  // namespace tilewright::testing
