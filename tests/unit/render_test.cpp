#include <nlohmann/json.hpp>

#include "base/text.h"
#include "unit/program.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

using testing::HasSubstr;
using testing::Not;

model::Report report_on(const std::string& kernel) {
  return checked_report(recording_of([&](Program& p, bool after) { p.launch({kernel, (after ? 100 : 50) * kUs}); }));
}

TEST(Json, HasTheContractsFields) {
  const auto json = nlohmann::json::parse(report::to_json(report_on("_Z1kPf")));
  EXPECT_EQ(json.at("schema"), 1);
  EXPECT_EQ(json.at("verdict"), "slower");
  EXPECT_EQ(json.at("work"), "unchecked");
  EXPECT_NEAR(json.at("ratio").at("estimate"), 2, 0.01);
  EXPECT_LE(json.at("ratio").at("low"), json.at("ratio").at("high"));
  const auto& finding = json.at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "data.other");
  EXPECT_EQ(finding.at("evidence"), "suspected");
  EXPECT_EQ(finding.at("kernel"), "k(float*)");
  EXPECT_THAT(finding.at("summary").get<std::string>(), testing::StartsWith("k "));
  EXPECT_NEAR(finding.at("share").get<double>() + json.at("unexplained").get<double>(), 1, 1e-9);
  EXPECT_TRUE(json.at("notes").is_array());
  const auto& after = json.at("kernels").at(0).at("after");
  EXPECT_EQ(after.at("name"), "k(float*)");
  EXPECT_EQ(after.at("calls"), 200);
  EXPECT_EQ(after.at("total_ns"), 200 * 100 * kUs);
}

TEST(Render, AHostileNameStaysText) {
  const model::Report report = report_on("a\033[2J\n<img>|`*\xff");
  EXPECT_THAT(report::to_terminal(report, {}), Not(HasSubstr("\033")));
  EXPECT_THAT(report::to_markdown(report), HasSubstr(R"(\<img\>\|\`\*)"));
  EXPECT_TRUE(nlohmann::json::accept(report::to_json(report)));
}

TEST(Terminal, ANumberStaysWithItsUnit) {
  const model::Report report = report_on("k");
  for (size_t columns = 40; columns < 100; ++columns) {
    const std::string text = report::to_terminal(report, {.columns = columns});
    for (const std::string_view line : split(text, '\n'))
      EXPECT_FALSE(starts_with_any(trim(line), {"us ", "ms ", "us.", "ms."}) || is_one_of(trim(line), {"us", "ms"}))
          << text;
  }
}

TEST(Terminal, ManyFindingsStillFitOneScreen) {
  model::Report report = report_on(std::string(300, 'k'));
  report.findings.resize(20, report.findings.at(0));
  const std::string text = report::to_terminal(report, {.columns = 80});
  EXPECT_LE(split(text, '\n').size(), 24) << text;
  for (const std::string_view line : split(text, '\n')) EXPECT_LE(line.size(), 80) << line;
  EXPECT_THAT(text, HasSubstr("more findings"));
}

}  // namespace
}  // namespace cuwhy::test
