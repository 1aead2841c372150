// A fixture that runs the real cuwhy on the stand-in driver, in a folder and on a machine of the test's own.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "standin/machine.h"
#include "store/recording_file.h"

namespace cuwhy::test {

using Words = std::vector<std::string>;

constexpr model::Ns kMs = 1'000'000;

struct Outcome {
  int status = 0;  // 128 + the number of a signal
  std::string out, err;
};

inline std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nstdout: " << outcome.out << "\nstderr: " << outcome.err;
}

// A shell command that runs the test program.
inline std::string app(const std::string& steps) { return shell_join({CUWHY_STANDIN_APP}) + " " + steps; }

class OnStandIn : public testing::Test {
 protected:
  OnStandIn() {
    fs::create_directory(path("machine"));
    fs::create_directory(path("tmp"));
  }

  std::string path(const std::string& name) const { return folder_.path() / name; }

  void set_machine(const std::string& name, const std::string& value) const {
    standin::change_setting(path("machine"), name, value);
  }

  // A new folder with links to some of the stand-in's libraries.
  std::string folder_with(const std::string& name, const Words& libraries) const {
    fs::create_directories(path(name));
    for (const std::string& library : libraries) {
      fs::create_symlink(fs::path(CUWHY_STANDIN_LIBRARIES) / library, fs::path(path(name)) / library);
    }
    return path(name);
  }

  // Runs in the test's folder.
  Outcome shell(const std::string& command) const {
    const TempDir streams;
    const ProcessSpec spec{.arguments = {"/bin/sh", "-c", "cd " + shell_join({path("")}) + " && " + command},
                           .environment = environment,
                           .output = streams.path() / "out",
                           .errors = streams.path() / "err",
                           .timeout = std::chrono::seconds(200)};
    const ProcessResult result = run_process(spec);
    EXPECT_FALSE(result.timed_out) << command;
    return {result.signal != 0 ? 128 + result.signal : result.status, read_file(spec.output), read_file(spec.errors)};
  }

  Outcome cuwhy(Words arguments) const {
    arguments.insert(arguments.begin(), CUWHY_BINARY);
    return shell("exec " + shell_join(arguments));
  }

  model::Recording load(const std::string& name) const { return store::load_recording(read_file(path(name)), name); }

  // Records a shell command, with one run of each pass.
  model::Side record(const std::string& command, const Words& options = {}, const std::string& file = "r.cuwhy") const {
    Words arguments{"record", "-q", "--runs", "1", "-o", file};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.insert(arguments.end(), {"--", "/bin/sh", "-c", command});
    const Outcome outcome = cuwhy(arguments);
    if (outcome.status != 0) fail("cuwhy record ended with status {}: {}", outcome.status, outcome.err);
    return load(file).sides.at(0);
  }

  model::Run detail_of(const std::string& command) const { return *record(command).detail(); }

 private:
  TempDir folder_;

 protected:
  std::map<std::string, std::string> environment{{"LD_LIBRARY_PATH", CUWHY_STANDIN_LIBRARIES},
                                                 {standin::kMachineVariable, path("machine")},
                                                 {"TMPDIR", path("tmp")},
                                                 {"CUDA_VISIBLE_DEVICES", "0,1"},
                                                 {"CUWHY_CUPTI", ""}};
};

}  // namespace cuwhy::test
