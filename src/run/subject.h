#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/process.h"
#include "model/recording.h"
#include "run/disassembly.h"
#include "run/standard_input.h"
#include "run/steering.h"
#include "run/stretches.h"

namespace cuwhy::run {

struct RunOptions {
  std::string range;
  std::optional<double> timeout_seconds;
  StandardInput input;
  bool stop_early = false;
  std::string prepare;  // a shell command that runs before each start
  std::string prelude;  // shell code that leads to the folder in which it does
  double budget_seconds = 150;
  std::function<void(const std::string&)> on_long_start;  // told of a start that outlasts the budget
  // If set, a program that dies is no Error at once: its runs are kept, and this is told how it ended.
  std::function<void(const std::string&)> on_death;
};

using cuwhy::kSharedFolderVariable;

// One launch to capture.
struct CaptureRequest {
  std::string kernel;  // a symbol, or with `pattern` a regular expression
  bool pattern = false;
  uint64_t launch = 0;
  uint64_t most_bytes = 0;
  bool trimmed = false;  // find by replays which memory the launch needs, for a reproducer
};

struct Captured {
  fs::path capsule;     // empty if there is none
  std::string refusal;  // why, as a clause
};

// What one start does otherwise than the program would.
struct Alteration {
  std::string changes;                                         // the file of wire/interventions.h
  std::optional<Marking> marking;                              // in place of the side's own
  std::map<std::string, std::optional<std::string>> settings;  // variables to set, or to unset
};

// A command under study. It runs the command under the probe, and keeps the evidence.
class Subject {
 public:
  // `label` names it in messages, as in "the before command".
  // Its evidence goes to `side`, whose command must be set. Its secrets are masked here.
  Subject(std::string label, std::vector<std::string> arguments, RunOptions options, model::Side& side);

  // The first start is the detail pass, and fills caches too. A crashed kernel or a refused launch in it is a finding,
  // and any other failure an Error. Returns the GPUs that it used.
  std::vector<model::Device> start_first(Enough enough_to_trace);

  // For the starts from now on.
  void mark_steps(Marking marking);

  // A detail run takes the place of the one before, unless the program is broken.
  void run(model::Pass pass);

  // Runs the command once more. The capsules are left in `folder`, which must be empty. If capturing cut
  // the program short or changed what it computed, a plain start follows, so that its files are whole.
  // With `timed`, the steps that follow the last capture are timed, and the run is left there if it ends well.
  std::vector<Captured> capture(const std::vector<CaptureRequest>& requests, const fs::path& folder,
                                std::optional<model::Run>* timed = nullptr,
                                std::span<const StretchRequest> stretches = {}) const;

  // A timed start that is not kept among the side's runs. Adds the probe's counts to `made`. Throws Error, with a
  // clause, if the program fails.
  model::Run run_altered(const Alteration& alteration, std::span<model::Intervention> made = {}) const;

  // So that the files which the program leaves are its own.
  void start_unaltered() const;

  // Whether the command fails, because of its kernels or by dying.
  bool broken() const { return broken_; }

  // The executables, libraries and Python modules that the detail pass saw.
  const std::set<fs::path>& loaded_files() const { return loaded_files_; }

  const Marking& marking() const { return marking_; }
  bool stops_early() const { return options_.stop_early; }
  const fs::path& cubin_of(const model::KernelCode& kernel) const { return cubins_.at(kernel.identity); }

  // For a kernel of the side's. The subject must outlive `work`.
  void add_kernel(Disassembly& work, const model::KernelCode& kernel) const;

 private:
  struct Attempt {
    model::Run run;
    std::string failure;  // how the command failed, if it did, with the end of its standard error
  };
  // With `serialized_seconds`, each launch waits for its kernel, and the run may take that long.
  Attempt attempt(model::Pass pass, std::optional<double> serialized_seconds = {});
  Attempt attempt_detail();
  ProcessSpec spec_for(const fs::path& folder, std::string_view pass) const;
  ProcessResult start(ProcessSpec spec, const fs::path& folder, model::Pass pass, const Marking& marking) const;
  void prepare() const;
  void start_plainly() const;
  bool keeps_death(const model::Run& run, const std::string& failure) const;
  void read_loaded_code(const fs::path& folder, model::Run& run);

  std::string label_;
  std::vector<std::string> arguments_;
  RunOptions options_;
  model::Side& side_;
  std::string whole_command_;  // with its secrets
  Enough enough_to_trace_;
  Marking marking_;
  std::set<std::string> gpus_;
  std::set<fs::path> loaded_files_;
  TempDir loaded_code_;
  std::map<uint64_t, fs::path> cubins_;  // in that folder, by the identities of their kernels
  bool broken_ = false;
};

}  // namespace cuwhy::run
