// Jobs of several ranks: real Open MPI on this machine, and the variables that torchrun and srun set.
#include <sched.h>

#include "cli/commands.h"
#include "store/fold.h"
#include "support/logs.h"
#include "wire/node.h"

namespace cuwhy::test {
namespace {

class Ranks : public OnStandIn {
 protected:
  Json compare(const std::string& before, const std::string& after) const {
    const Outcome outcome = cuwhy({"run", "-q", "--max-runs", "1", "--no-replay", "--json", "-", before, after});
    if (outcome.status == 2) fail("{}", outcome.err);
    return Json::parse(outcome.out);
  }

  // Both ranks at once, as a launcher starts them.
  static std::string job(const std::string& variables, const std::string& first, const std::string& second) {
    return variables + "=0 " + app(first) + " & " + variables + "=1 " + app(second) + "; wait";
  }
};

class OpenMpi : public Ranks {
 protected:
  void SetUp() override {
    if (find_in_path("mpirun.openmpi").empty()) GTEST_SKIP() << "Open MPI is not installed";
    environment.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                        {"OMPI_MCA_btl", "self,tcp"},
                        {"OMPI_MCA_btl_tcp_if_include", "lo"},
                        {"OMPI_MCA_oob_tcp_if_include", "lo"},
                        {"OMPI_MCA_pml", "ob1"}});
  }

  static std::string mpirun(const std::string& steps) {
    return "mpirun.openmpi --oversubscribe --bind-to none -n 2 " + app("mpi { barrier " + steps + " }");
  }
};

TEST_F(OpenMpi, TheSlowRankIsBlamedAndNotTheOneThatWaitsForIt) {
  const auto steps = [](const std::string& us) {
    return "repeat,n=4 { rank=0 { launch=scale,us=10000 } rank=1 { launch=scale,us=" + us + " } sync barrier }";
  };
  const Json report = compare(mpirun(steps("10000")), mpirun(steps("300000")));
  EXPECT_EQ(report.at("slowest_rank"), 1) << report.dump(1);
  EXPECT_THAT(report.at("findings").at(0).at("kernel").dump(), HasSubstr("scale")) << report.dump(1);
  EXPECT_GT(report.at("findings").at(0).at("share"), 0.7);
  const Json& waiter = report.at("ranks").at(0).at("after");
  EXPECT_GT(waiter.at("waiting_ns"), waiter.at("work_ns")) << report.dump(1);
}

TEST_F(OpenMpi, ARankThatLaunchesMoreInAStepMakesNoMoreSteps) {
  const auto steps = [](const std::string& launches) {
    return "repeat,n=30 { rank=0 { launch=scale,us=500,n=4 } rank=1 { launch=scale,us=500,n=" + launches +
           " } sync barrier }";
  };
  const Json report = compare(mpirun(steps("4")), mpirun(steps("64")));
  EXPECT_EQ(report.at("step").at("counts"), Json({30, 30})) << report.dump(1);
  EXPECT_EQ(report.at("verdict"), "slower");
  EXPECT_EQ(report.at("slowest_rank"), 1);
  EXPECT_EQ(report.at("findings").at(0).at("cause"), "launch.count");
}

// On one core the waiting rank yields, and is seldom sampled.
TEST_F(OpenMpi, ARankThatComputesIsToldFromOneThatSpinsForIt) {
  const auto job_with = [](const std::string& step) {
    return "OMPI_MCA_mpi_yield_when_idle=1 taskset -c " + std::to_string(::sched_getcpu()) + " " +
           mpirun("context barrier repeat,n=4 { rank=1 { " + step + " } launch=scale sync barrier }");
  };
  const Json report = compare(job_with("spin=1"), job_with("spin=300"));
  EXPECT_EQ(report.at("slowest_rank"), 1) << report.dump(1);
  const Json& ranks = report.at("ranks");
  EXPECT_GT(ranks.at(0).at("after").at("waiting_ns"), ranks.at(1).at("after").at("waiting_ns")) << ranks.dump(1);
}

TEST_F(OpenMpi, ALaunchThatFailsOnOneRankIsDifferentWork) {
  const Json report = compare(mpirun("launch=scale,n=5 sync"),
                              mpirun("rank=0 { launch=scale,n=5,block=2048 } rank=1 { launch=scale,n=5 } sync"));
  EXPECT_EQ(report.at("findings").at(0).at("cause"), "work.failed-launch");
}

TEST_F(Ranks, TimeInACollectiveKernelIsWaiting) {
  const std::string collective = "driver_launch=scale,symbol=ncclDevKernel_AllReduce,us=";
  for (const char* variables : {"WORLD_SIZE=2 RANK", "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID"}) {
    const std::string even = "launch=scale,us=20000 " + collective + "100 sync";
    const Json report =
        compare(job(variables, even, even), job(variables, "launch=scale,us=700000 " + collective + "100 sync",
                                                "launch=scale,us=20000 " + collective + "680100 sync"));
    EXPECT_EQ(report.at("slowest_rank"), 0) << report.dump(1);
    for (const Json& finding : report.at("findings"))
      EXPECT_THAT(finding.at("kernel").dump(), testing::Not(HasSubstr("nccl")));
    EXPECT_NEAR(report.at("ranks").at(1).at("after").at("waiting_ns").get<double>(), 680.1e6, 1e6);  // simulated
    EXPECT_NEAR(report.at("ranks").at(1).at("after").at("exposed_ns").get<double>(), 680.1e6, 1e6);
    EXPECT_NEAR(report.at("ranks").at(0).at("after").at("awaited_ns").get<double>(), 680e6, 1e6);
  }
}

TEST_F(Ranks, ACollectiveThatIsSlowerOnEveryRankIsExposed) {
  const auto with = [](const std::string& us) {
    const std::string steps =
        "launch=scale,us=20000 driver_launch=scale,symbol=ncclDevKernel_AllReduce,us=" + us + " sync";
    return job("WORLD_SIZE=2 RANK", steps, steps);
  };
  const Json finding = compare(with("100"), with("700000")).at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "collective.exposed");
  EXPECT_EQ(finding.at("evidence"), "measured");
}

TEST_F(Ranks, ThoseThatWereNotSeenAreCounted) {
  const std::string half = job("WORLD_SIZE=4 RANK", "launch=scale sync", "launch=scale sync");
  EXPECT_THAT(compare(half, half).at("notes").dump(), HasSubstr("Only 2 of 4 ranks"));
}

TEST_F(Ranks, TheInnermostLauncherNumbersThem) {
  const auto rank_with = [&](const std::string& variables) {
    const model::Run run = detail_of(variables + " " + app("context"));
    return std::pair(run.ranks.at(0).number, run.expected_ranks);
  };
  const std::string mpi = " OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4";
  EXPECT_EQ(rank_with("RANK=0 WORLD_SIZE=1 LOCAL_RANK=0" + mpi), std::pair(3, 4U));
  EXPECT_EQ(rank_with("RANK=1 WORLD_SIZE=2" + mpi), std::pair(3, 4U));
  EXPECT_EQ(rank_with("RANK=7 WORLD_SIZE=8 LOCAL_RANK=1" + mpi), std::pair(7, 8U));
  EXPECT_EQ(rank_with("RANK=0 WORLD_SIZE=1 SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3"), std::pair(2, 3U));
}

TEST_F(Ranks, LogsGoToTheSharedFolder) {
  fs::create_directory(path("shared"));
  environment["CUWHY_SHARED_DIR"] = path("shared");
  record("echo $CUWHY_LOG_DIR > where; " + app("launch=scale sync"));
  EXPECT_THAT(read_file(path("where")), testing::StartsWith(path("shared")));
  EXPECT_TRUE(fs::is_empty(path("shared")));
}

TEST_F(Ranks, AnotherNodesTimesAreMovedToThisClock) {
  constexpr int64_t kDay = 86'400'000 * kMs;
  write_file(path("tmp/1.log"), log_of(wire::Member{wire::node_id() + 1, wire::clock_origin() - kDay, 1, 2},
                                       wire::Mark{wire::Mark::context_created, kDay + 3000 * kMs},
                                       wire::Mark{wire::Mark::exit_started, kDay + 5000 * kMs}));
  const model::Run run = store::fold_logs({path("tmp"), model::Pass::clock, 1000 * kMs, 9000 * kMs, ""}).run;
  EXPECT_EQ(run.span, 2000 * kMs);
  EXPECT_NEAR(run.ranks.at(0).start, 2000 * kMs, 1000 * kMs);
}

}  // namespace
}  // namespace cuwhy::test
