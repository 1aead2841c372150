// `diff` and `show` on builds of solver.cu, and `run` with their code loaded on the stand-in driver.
#include "cli/commands.h"

namespace cuwhy::test {
namespace {

std::string solver(const std::string& build) { return fs::path(CUWHY_SOLVER_BUILDS) / build; }

class WithoutNvdisasm : public OnStandIn {
 protected:
  WithoutNvdisasm() { environment["CUWHY_NVDISASM"] = path("absent"); }

  Json json_of(Words arguments, int status) const {
    arguments.insert(arguments.end(), {"--json", "-"});
    const Outcome outcome = cuwhy(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return Json::parse(outcome.out);
  }
};

class WithNvdisasm : public WithoutNvdisasm {
 protected:
  void SetUp() override {
    environment["CUWHY_NVDISASM"] = CUWHY_NVDISASM;
    if (environment["CUWHY_NVDISASM"].empty()) GTEST_SKIP() << "nvdisasm was not found";
  }
};

TEST_F(WithoutNvdisasm, ShowListsResources) {
  const Json kernel = json_of({"show", solver("old.fatbin"), "--kernel", "^in_f"}, 0).at("kernels").at(0);
  EXPECT_EQ(kernel.at("name"), "in_float");
  EXPECT_EQ(kernel.at("symbol"), "in_float");
  EXPECT_EQ(kernel.at("arch"), "sm_90");
  EXPECT_GT(kernel.at("registers"), 0);
  EXPECT_EQ(kernel.at("stack_bytes"), 0);
  EXPECT_EQ(kernel.at("shared_bytes"), 0);
  EXPECT_EQ(kernel.at("max_threads"), 128);
  EXPECT_EQ(kernel.at("occupancy").at("warps"), 64);
}

TEST_F(WithoutNvdisasm, IdentityStillWorksAndTheReportSaysWhatIsMissing) {
  EXPECT_EQ(json_of({"diff", solver("old.fatbin"), solver("old.cubin")}, 0).at("verdict"), "same");
  const Outcome outcome = cuwhy({"diff", solver("old.fatbin"), solver("new.fatbin")});
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.out, HasSubstr("1 changed and 2 identical"));
  EXPECT_THAT(outcome.out, HasSubstr("nvdisasm was not found"));
}

TEST_F(WithoutNvdisasm, ABrokenNvdisasmIsNamedAndLosesOnlyTheInstructions) {
  environment["CUWHY_NVDISASM"] = "/bin/false";
  const Json report = json_of({"diff", solver("old.fatbin"), solver("new.fatbin")}, 4);
  EXPECT_THAT(report.at("notes").dump(), HasSubstr("/bin/false"));
  EXPECT_EQ(report.at("kernels").at(0).at("code"), "changed");
}

TEST_F(WithoutNvdisasm, PtxIsComparedWhereThereIsNothingElse) {
  EXPECT_EQ(json_of({"diff", solver("ptx.fatbin"), solver("ptx.fatbin")}, 0).at("verdict"), "same");
  EXPECT_THAT(json_of({"diff", solver("old.fatbin"), solver("ptx.fatbin")}, 4).at("notes").dump(),
              HasSubstr("only PTX"));
  EXPECT_THAT(cuwhy({"show", solver("ptx.fatbin")}).out, HasSubstr("solve"));
}

TEST_F(WithoutNvdisasm, ShowReportsAnUnoptimisedBuild) {
  EXPECT_EQ(json_of({"show", solver("unoptimised.fatbin")}, 0).at("findings").at(0).at("cause"), "code.debug-build");
}

TEST_F(WithoutNvdisasm, BadInputGetsItsOwnMessage) {
  const std::string good = solver("old.fatbin");
  write_file(path("cut"), read_file(good).substr(0, 700));
  EXPECT_TRUE(refused(cuwhy({"diff", good, "cut"}), {"cut"}));
  EXPECT_TRUE(refused(cuwhy({"show", "/bin/sh"}), {"/bin/sh", "CUDA code"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good}), {"one binary"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, good, "--arch", "sm_75"}), {"sm_75", "only for sm_90"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, good, "--arch", "hopper"}), {"no architecture"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, good, "--kernel", "("}), {"not a regular expression"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, good, "--kernel", "absent"}), {"matches absent"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, "--pair", "solve"}), {"OLD=NEW"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, "--pair", "solve=absent"}), {"no kernel called absent"}));
  EXPECT_TRUE(refused(cuwhy({"diff", good, CUWHY_SOURCE_DIR "/tests/recordings/slow-host.cuwhy"}), {"two of a kind"}));
}

TEST_F(WithNvdisasm, DiffNamesTheLoopAndItsLine) {
  const Json report = json_of({"diff", solver("old.fatbin"), solver("new.fatbin"), "--sass"}, 4);
  const Json& finding = report.at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "code.global-access");
  EXPECT_EQ(finding.at("evidence"), "suspected");
  EXPECT_EQ(finding.at("kernel"), "solve");
  EXPECT_TRUE(finding.at("share").is_null() && report.at("ratio").at("estimate").is_null());
  const Json& row = report.at("kernels").at(0);
  EXPECT_THAT(row.at("loops").at(0).get<std::string>(), HasSubstr("solver.cu:8"));
  EXPECT_FALSE(row.at("same_ptx"));
  EXPECT_TRUE(std::ranges::any_of(row.at("sass"), [](const Json& line) {
    return line.at("before").is_null() && contains(line.at("after").dump(), "STG");
  }));
}

TEST_F(WithNvdisasm, DiffSaysWhenOnlyTheMachineCodeDiffers) {
  const Json report = json_of({"diff", solver("old.fatbin"), solver("unoptimised.fatbin"), "--kernel", "solve"}, 4);
  ASSERT_EQ(report.at("kernels").size(), 1);
  EXPECT_TRUE(report.at("kernels").at(0).at("same_ptx"));
  EXPECT_EQ(report.at("findings").at(0).at("cause"), "code.debug-build");
}

TEST_F(WithNvdisasm, TwoKernelsOfOneFileCanBePaired) {
  const Json report = json_of({"diff", solver("old.cubin"), "--pair", "in_float=in_double"}, 4);
  EXPECT_EQ(report.at("kernels").size(), 1);
  EXPECT_EQ(report.at("findings").at(0).at("cause"), "code.precision");
}

TEST_F(WithNvdisasm, ShowListsLoopsAndInstructionsOnRequest) {
  const std::string text = cuwhy({"show", solver("old.cubin"), "--kernel", "in_double", "--sass"}).out;
  EXPECT_THAT(text, HasSubstr("solver.cu:19"));
  EXPECT_THAT(text, HasSubstr("DFMA"));
}

TEST_F(WithNvdisasm, ARecordingIsExplainedLaterWithoutIt) {
  const auto program = [](const char* build, const char* time) {
    return app(fmt::format("context cubin={} driver_launch=scale,symbol=solve,us={},n=10 sync", solver(build), time));
  };
  record(program("old.cubin", "2000"), {}, "old.cuwhy");
  record(program("new.cubin", "40000"), {}, "new.cuwhy");
  record(program("new.cubin", "40000"), {"--redact"}, "redacted.cuwhy");
  environment["CUWHY_NVDISASM"] = path("absent");
  EXPECT_EQ(json_of({"diff", "old.cuwhy", "new.cuwhy"}, 1).at("findings").at(0).at("cause"), "code.global-access");
  EXPECT_THAT(cuwhy({"diff", "old.cuwhy", "new.cuwhy", "--sass"}).out, HasSubstr("\n+ STG"));
  EXPECT_TRUE(load("redacted.cuwhy").sides[0].listings.empty());
}

}  // namespace
}  // namespace cuwhy::test
