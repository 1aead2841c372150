// Writes small profiles in each tool's form, and runs the real cuwhy on them.
#pragma once

#include <fmt/core.h>

#include "base/sqlite.h"
#include "cli/commands.h"

namespace cuwhy::test {

// A program's events, as Nsight Systems exports them. Times are microseconds.
class NsysFile {
 public:
  NsysFile() {
    for (const char* table :
         {"StringIds (id INTEGER PRIMARY KEY, value)",
          "CUPTI_ACTIVITY_KIND_RUNTIME (start, end, nameId, globalTid, correlationId, returnValue)",
          "CUPTI_ACTIVITY_KIND_KERNEL (start, end, demangledName, correlationId, globalPid, gridX, gridY, gridZ, "
          "blockX, "
          "blockY, blockZ, registersPerThread)",
          "CUPTI_ACTIVITY_KIND_MEMCPY (start, end, copyKind, srcKind, dstKind, bytes, correlationId, globalPid)"}) {
      database.execute(fmt::format("CREATE TABLE {}", table));
    }
    call("cudaFree_v3020", 150'000);  // creates the context
  }

  NsysFile& host(int64_t time) {
    now_ += 1000 * time;
    return *this;
  }
  NsysFile& call(std::string_view api, int64_t time, int64_t result = 0) {
    database.execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, 5 << 24 | 5, ?, ?)",
                     {now_, now_ + 1000 * time, string(api), ++calls_, result});
    return host(time);
  }
  // Each of these two waits for the GPU.
  NsysFile& launch(std::string_view kernel, int64_t time, int64_t blocks = 64, int64_t registers = 32) {
    call("cudaLaunchKernel_v7000", 3);
    database.execute("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, 5 << 24, ?, 1, 1, 256, 1, 1, ?)",
                     {now_, now_ + 1000 * time, string(kernel), calls_, blocks, registers});
    return call("cudaDeviceSynchronize_v3020", time);
  }
  NsysFile& upload(int64_t bytes, int64_t time, bool pinned) {
    database.execute("INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (?, ?, 1, ?, 2, ?, ?, 5 << 24)",
                     {now_, now_ + 1000 * time, int64_t{pinned}, bytes, calls_ + 1});
    return call("cudaMemcpy_v3020", time);
  }

  Database database;

 private:
  int64_t string(std::string_view text) {
    database.execute("INSERT INTO StringIds VALUES (?, ?)", {++strings_, text});
    return strings_;
  }

  int64_t now_ = 1000, calls_ = 0, strings_ = 0;
};

struct SummaryRow {
  std::string name;
  int calls = 0;
  double each = 0;  // microseconds
};

inline std::string nvprof_summary(const std::vector<SummaryRow>& rows) {
  double all = 0;
  for (const SummaryRow& row : rows) all += row.calls * row.each;
  std::string text =
      "==7== Profiling application: ./app\n==7== Profiling result:\n"
      "Time(%)      Time     Calls       Avg       Min       Max  Name\n";
  for (const auto& [name, calls, each] : rows) {
    text += fmt::format("{:6.2f}% {:7.1f}us {:9} {:7.2f}us {:7.2f}us {:7.2f}us  {}\n", 100 * calls * each / all,
                        calls * each, calls, each, each, each, name);
  }
  return text;
}

class Profiles : public OnStandIn {
 protected:
  void put(const std::string& name, const std::string& bytes) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    write_file(path(name), bytes);
  }
  void put(const std::string& name, const NsysFile& file) const { put(name, file.database.image()); }

  Json json_of(Words arguments) const {
    arguments.insert(arguments.end(), {"--json", "-"});
    const Outcome outcome = cuwhy(arguments);
    if (outcome.status == 2) fail("cuwhy refused: {}", outcome.err);
    Json report = Json::parse(outcome.out);
    if (report.contains("unexplained") && !report["unexplained"].is_null()) {
      double total = report["unexplained"];
      for (const Json& finding : report["findings"]) total += finding["share"].get<double>();
      EXPECT_NEAR(total, 1, 1e-6) << report;
    }
    return report;
  }

  // "slower host.cpu measured": the verdict, and the leading finding if there is one.
  std::string answer(const std::string& before, const std::string& after, const Words& options = {}) const {
    Words arguments{"diff", before, after};
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Json report = json_of(arguments);
    std::string text = report["verdict"];
    if (report["findings"].empty()) return text;
    const Json& lead = report["findings"][0];
    return fmt::format("{} {} {}", text, lead["cause"].get<std::string>(), lead["evidence"].get<std::string>());
  }
};

}  // namespace cuwhy::test
