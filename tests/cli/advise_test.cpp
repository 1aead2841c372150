// `cuwhy advise`, from the command to each kind of report.
#include "cli/commands.h"

namespace cuwhy::test {
namespace {

class Advise : public OnStandIn {
 protected:
  // Each start adds a line to the file `starts`.
  Json advise(Words options, const std::string& steps) {
    options.insert(options.begin(), {"advise", "-q", "--json", "-", "-o", "a.cuwhy"});
    options.insert(options.end(), {"--", "/bin/sh", "-c", "echo >>starts; exec " + app(steps)});
    const Outcome outcome = cuwhy(options);
    if (outcome.status != 0) fail("{}", outcome.err);
    return Json::parse(outcome.out);
  }

  size_t starts() const { return read_file(path("starts")).size(); }
};

TEST_F(Advise, NamesHostCodeInAnEndlessProgramAndSaysTheSameOfItsRecording) {
  const Json advice = advise({"--stop-early", "--no-replay"}, "repeat,n=100000000 { spin=9 launch=scale,us=3000 }");
  EXPECT_EQ(starts(), 2);
  EXPECT_EQ(advice.at("measure"), "step");
  EXPECT_EQ(advice.at("step").at("time_ns"), advice.at("time_ns"));
  const Json& finding = advice.at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "host.cpu");
  // A busy machine lengthens the step, but cannot shorten the 6 ms for which the GPU waits.
  const double saved = finding.at("saving").at("time_ns");
  EXPECT_GT(saved, 4.5e6);
  EXPECT_NEAR(finding.at("saving").at("estimate"), saved / advice.at("time_ns").get<double>(), 0.001);
  EXPECT_TRUE(finding.at("saving").at("low").is_null());
  EXPECT_EQ(Json::parse(cuwhy({"advise", "a.cuwhy", "--json", "-"}).out), advice);

  const Outcome written =
      cuwhy({"advise", "a.cuwhy", "--html", "a.html", "--markdown", "a.md", "--perfetto", "a.pftrace"});
  EXPECT_EQ(written.status, 0) << written;
  for (const std::string& text : {written.out, read_file(path("a.md")), read_file(path("a.html"))})
    EXPECT_THAT(text, HasSubstr("host.cpu"));
  EXPECT_GT(fs::file_size(path("a.pftrace")), 0);
  EXPECT_EQ(cuwhy({"show", "a.cuwhy"}).status, 0);
}

TEST_F(Advise, TriesToSkipWaitsInOneMoreStart) {
  const Json advice = advise({"--no-counters"}, "repeat,n=300 { launch=scale,us=2000 sync spin=1 }");
  EXPECT_EQ(starts(), 3);
  const model::Recording recording = load("a.cuwhy");
  ASSERT_EQ(recording.interventions.size(), 1);
  EXPECT_EQ(recording.interventions[0].change, model::Change::skip_waits);
  EXPECT_GT(recording.interventions[0].made, 0);
  EXPECT_THAT(advice.at("findings"), testing::Not(testing::IsEmpty()));
}

TEST_F(Advise, AsksForTheCostliestKernelAndKeepsWhyItGotNoCounters) {
  const Json advice = advise({}, "launch=scale,us=20000,grid=13200,n=30 sync");
  EXPECT_THAT(advice.at("findings"), testing::IsEmpty());
  EXPECT_EQ(starts(), 3);
  const model::Experiment experiment = load("a.cuwhy").experiments.at(0);
  EXPECT_THAT(experiment.symbols[0], HasSubstr("scale"));
  EXPECT_TRUE(!experiment.refusal.empty() || !experiment.failures.empty());
}

TEST_F(Advise, ReadsAnotherProfilersTrace) {
  const Outcome outcome = cuwhy({"advise", CUWHY_SOURCE_DIR "/tests/import/h200/torch-cast.json.gz", "--json", "-"});
  const Json finding = Json::parse(outcome.out).at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "operator.precision");
  EXPECT_EQ(finding.at("locations").at(0).at("line"), 21);
}

TEST_F(Advise, RefusesWhatItCannotAdviseOn) {
  const std::string recordings = CUWHY_SOURCE_DIR "/tests/recordings/";
  EXPECT_TRUE(refused(cuwhy({"advise"}), {"after --"}));
  EXPECT_TRUE(refused(cuwhy({"advise", "a.cuwhy", "--", "true"}), {"either"}));
  EXPECT_TRUE(refused(cuwhy({"advise", recordings + "version-1.capsule"}), {"version-1.capsule", "no run"}));
  EXPECT_TRUE(refused(cuwhy({"advise", recordings + "unfused.cuwhy", "--stop-early"}), {"--stop-early"}));
  EXPECT_TRUE(refused(cuwhy({"advise", "-q", "--", CUWHY_STANDIN_APP, "context"}), {"nothing ran"}));
}

}  // namespace
}  // namespace cuwhy::test
