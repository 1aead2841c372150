// Settings, libraries, the GPU's state, and how the probe fits into a process.
#include <gelf.h>

#include "probe/evidence.h"

namespace cuwhy::test {
namespace {

using Surroundings = OnStandIn;
using testing::Pair;

TEST_F(Surroundings, SettingsComeFromTheEnvironmentAndTheApi) {
  const model::Run run =
      detail_of("CUDA_MODULE_LOADING=EAGER " +
                app("setenv=CUDA_LAUNCH_BLOCKING,to=1 blocking_sync stack_limit=1024 stack_limit=4096 prefer_shared "
                    "setenv=CUBLAS_WORKSPACE_CONFIG,to=:16:8 setenv=CUDA_MODULE_LOADING,to=too-late"));
  EXPECT_THAT(run.settings, testing::IsSupersetOf(
                                {Pair("CUDA_MODULE_LOADING", "EAGER"), Pair("CUDA_LAUNCH_BLOCKING", "1"),
                                 Pair("CUBLAS_WORKSPACE_CONFIG", ":16:8"), Pair("cudaDeviceSchedule", "blocking sync"),
                                 Pair("cudaLimitStackSize", "4096"), Pair("cudaFuncCachePrefer", "shared")}));
}

// The recording is compressed, so the logs that it is made from are searched as well.
TEST_F(Surroundings, NoOtherVariableIsRecorded) {
  environment["CUDA_API_TOKEN"] = environment["NCCL_TOKEN"] = "made-up-secret";
  const model::Side side = record(app("launch=scale sync sleep=20") + " && cat $CUWHY_LOG_DIR/*.log >> logs");
  const std::string logs = read_file(path("logs"));
  EXPECT_TRUE(contains(logs, "CUDA_VISIBLE_DEVICES"));
  EXPECT_FALSE(contains_any(logs, {"made-up-secret", "_TOKEN"}));
  for (const model::Run& run : side.runs) {
    EXPECT_THAT(run.settings, testing::Not(Contains(Pair(testing::_, "made-up-secret"))));
  }
}

TEST_F(Surroundings, LibrariesAreListedEvenIfLoadedLast) {
  fs::copy_file(CUWHY_STANDIN_LIBRARIES "/libnvidia-ml.so.1", path("libcublas.so.13.1"));
  const model::Run run = detail_of(app("context dlopen=./libcublas.so.13.1"));
  EXPECT_THAT(run.libraries, UnorderedElementsAre(testing::Field(&model::Library::name, "CUDA runtime"),
                                                  model::Library{"cuBLAS", "libcublas.so.13.1",
                                                                 fs::file_size(path("libcublas.so.13.1"))}));
}

TEST_F(Surroundings, NvmlDescribesTheGpuThatWasUsed) {
  for (const auto& [name, value] : Counts{{"sm_mhz", 900},
                                          {"memory_mhz", 800},
                                          {"throttle_reasons", 0x24},
                                          {"milliwatts", 300'000},
                                          {"pcie_generation", 3},
                                          {"pcie_lanes", 4},
                                          {"neighbours", 2}}) {
    set_machine("gpu1." + name, std::to_string(value));
  }
  const model::Side side =
      record("[ $CUWHY_PASS = timeline ] && n=600 || n=1; " + app("device=1 launch=scale,us=1000,n=$n sync"));
  const model::GpuState& state = only_run(side, Pass::timeline).devices.at(0).state;
  EXPECT_EQ(state.driver, "580.1.2");
  EXPECT_EQ(state.sm_mhz, 900);
  EXPECT_EQ(state.memory_mhz, 800);
  EXPECT_EQ(state.throttle_reasons, 0x24);
  EXPECT_EQ(state.power_limit_watts, 300);
  EXPECT_EQ(state.pcie_generation, 3);
  EXPECT_EQ(state.pcie_lanes, 4);
  EXPECT_EQ(state.other_processes, 2);  // the program itself is not one of them
}

TEST_F(Surroundings, GraphicsAndMpsProcessesAreNeighboursInEveryRun) {
  set_machine("gpu0.neighbours", "1");
  set_machine("gpu0.graphics", "3");  // of which one is that neighbour
  set_machine("gpu0.mps_clients", "2");
  for (const model::Run& run : record(app("launch=scale sync")).runs)
    EXPECT_EQ(run.devices.at(0).state.other_processes, 5);
}

TEST_F(Surroundings, ATimedRunSeesWhatComesAndGoesWithinIt) {
  const auto set = [](int value) {
    return fmt::format(" machine=gpu0.neighbours,to={0} machine=gpu0.throttle_reasons,to={0} ", value);
  };
  const model::Side side = record("[ $CUWHY_PASS = clock ] && [ -e warm ] && ms=1000 || ms=0; touch warm; " +
                                  app("context" + set(4) + "sleep=$ms" + set(0)));
  EXPECT_EQ(only_run(side, Pass::clock).devices.at(0).state.other_processes, 4);
  EXPECT_EQ(only_run(side, Pass::clock).devices.at(0).state.throttle_reasons, 4);
}

TEST_F(Surroundings, CuptiIsFoundInTheToolkit) {
  environment["LD_LIBRARY_PATH"] = folder_with("driver", {"libcuda.so.1", "libnvidia-ml.so.1"});
  environment["CUDA_HOME"] = path("toolkit");
  folder_with("toolkit/extras/CUPTI/lib64", {"libcupti.so.13"});
  EXPECT_EQ(kernel_counts(detail_of(app("launch=scale sync"))), (Counts{{"scale", 1}}));
}

TEST_F(Surroundings, TheProgramsOwnCuptiIsPreferred) {
  environment["CUWHY_CUPTI"] = path("missing/libcupti.so.13");
  EXPECT_EQ(kernel_counts(detail_of(app("dlopen=libcupti.so.13 launch=scale sync"))), (Counts{{"scale", 1}}));
}

struct DynamicLinks {
  Words exported, needed;
};

DynamicLinks dynamic_links(std::string file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(file.data(), file.size()), elf_end);
  DynamicLinks links;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    gelf_getshdr(section, &header);
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (symbol.st_shndx == SHN_UNDEF || GELF_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      links.exported.emplace_back(elf_strptr(elf.get(), header.sh_link, symbol.st_name));
    }
    GElf_Dyn entry;
    for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED) links.needed.emplace_back(elf_strptr(elf.get(), header.sh_link, entry.d_un.d_val));
    }
  }
  return links;
}

TEST(ProbeLibrary, ExportsOnlyItsEntryPointsAndNeedsOnlyLibc) {
  const DynamicLinks links = dynamic_links(read_file(CUWHY_PROBE_LIBRARY));
  EXPECT_THAT(links.exported, UnorderedElementsAre("InitializeInjection", "InitializeInjectionNvtx2", "CuwhyBeginTrace",
                                                   "CuwhyEndTrace"));
  EXPECT_THAT(links.needed, Contains("libc.so.6"));
  EXPECT_THAT(links.needed, testing::Each(testing::ContainsRegex("^(lib(c|m|dl|rt|pthread)\\.so|ld-linux)")));
}

}  // namespace
}  // namespace cuwhy::test
