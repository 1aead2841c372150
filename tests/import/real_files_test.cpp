// Real profiles, which are not part of the project. CUWHY_PUBLIC_PROFILES names their folder, which holds EXPECTED.tsv.
// The exam's cases lie in the folder `own` beside it.
#include "import/profiles.h"

namespace cuwhy::test {
namespace {

class RealFiles : public Profiles {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("CUWHY_PUBLIC_PROFILES");
    if (folder == nullptr || *folder == 0) GTEST_SKIP() << "CUWHY_PUBLIC_PROFILES is not set";
    files = fs::absolute(folder);
  }

  fs::path files;
};

TEST_F(RealFiles, HoldTheExpectedKernels) {
  const std::string table = read_file(files / "EXPECTED.tsv");
  const std::vector<std::string_view> lines = split(table, '\n');
  ASSERT_GT(lines.size(), 1);
  for (size_t line = 1; line < lines.size(); ++line) {
    SCOPED_TRACE(lines[line]);
    const std::vector<std::string_view> cells = split(lines[line], '\t');
    const auto number = [&](size_t column) { return std::stoull(std::string(cells.at(column))); };
    const Json kernels = json_of({"show", files / cells[0]})["runs"].at(number(1) - 1)["kernels"];
    EXPECT_EQ(kernels.size(), number(2));
    if (kernels.empty()) continue;
    EXPECT_THAT(kernels[0]["name"].get<std::string>(), HasSubstr(std::string(cells[3])));
    EXPECT_EQ(kernels[0]["calls"], number(4));
    EXPECT_NEAR(kernels[0]["total_ns"], number(5), 1e-4 * number(5));
  }
}

TEST_F(RealFiles, GiveTheRightAnswers) {
  const std::vector<std::array<std::string, 3>> pairs{
      {"nvprof/old_spmv_4_streams.txt", "nvprof/old_spmv_2_streams.txt", "different-work work.missing-kernel"},
      {"legacy/tab_keysearch_cuda21.txt", "legacy/tab_keysearch_cuda22.txt", "slower work.skipped suspected"},
      {"nvprof/new_cfd_prefer_gpu.txt", "nvprof/new_cfd_prefer_cpu.txt", "slower memory.placement"},
      {"nsys/sqlite_2024_saxpy_small.sqlite", "nsys/sqlite_2024_saxpy_large.sqlite", "slower launch.size"},
      {"kineto/resnet50_2021_workers4.json.gz", "kineto/resnet50_2021_workers0.json.gz", "slower host.cpu"}};
  for (const auto& [before, after, expected] : pairs)
    EXPECT_THAT(answer(files / before, files / after), testing::StartsWith(expected)) << before;
}

TEST_F(RealFiles, OfTheExamGiveItsAnswers) {
  const std::vector<std::array<std::string, 3>> cases{
      {"launch-never-ran", "nsys.sqlite", "different-work work.failed-launch"},
      {"pageable-copy", "nsys.sqlite", "slower transfer.pageable"},
      {"alloc-in-loop", "nsys.sqlite", "slower host.allocation"},
      {"lost-overlap", "nsys.sqlite", "slower host.overlap"},
      {"slow-query", "nsys.sqlite", "slower host.api"},
      {"wave-tail", "nsys.sqlite", "slower launch.waves"},
      {"register-cap", "ncu.csv", "slower code.local-memory"},
      {"double-literal", "ncu.csv", "slower code.precision"},
      {"struct-was-innocent", "ncu.csv", "slower memory.placement"},
      {"real-data-collides", "ncu.csv", "slower data.contention"},
      {"shuffled-gather", "ncu.csv", "slower data.locality"},
      {"torch-tf32-off", "kineto.json", "slower library.kernel-choice"},
      {"torch-item-sync", "kineto.json", "slower host.sync"}};
  for (const auto& [name, format, expected] : cases) {
    EXPECT_THAT(answer(files / fmt::format("../own/{}.before.{}.gz", name, format),
                       files / fmt::format("../own/{}.after.{}.gz", name, format)),
                testing::StartsWith(expected))
        << name;
  }
}

}  // namespace
}  // namespace cuwhy::test
