#include "run/failures.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/temp_dir.h"
#include "model/api.h"
#include "run/installation.h"
#include "run/printed.h"

namespace cuwhy::run {
namespace {

constexpr int kShellCannotExecute = 126, kShellNotFound = 127, kShellSignalBase = 128;

}  // namespace

int shell_status(const ProcessResult& result) {
  return result.signal != 0 ? kShellSignalBase + result.signal : result.status;
}

std::string quoted_errors(const ProcessSpec& spec, std::string_view command) {
  const std::string tail = tail_of(spec.errors, command);
  return tail.empty() ? "" : ". Its standard error ends:" + tail;
}

std::string how_it_ended(const ProcessResult& result) {
  const int signal = result.signal != 0 ? result.signal : result.status - kShellSignalBase;
  if (signal > 0 && signal < 32) return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
  return fmt::format("exited with status {}", result.status);
}

bool has_fault(const model::Run& run) { return std::ranges::any_of(run.sites, model::is_fault, &model::Site::result); }

bool kernels_failed(const model::Run& run) {
  return std::ranges::any_of(run.sites, [](const model::Site& site) {
    const model::CallKind kind = model::kind_of_call(site.api);
    return model::is_fault(site.result) ||
           (site.result != 0 && (kind == model::CallKind::launch || kind == model::CallKind::graph_launch));
  });
}

void require_room(const fs::path& folder) {
  constexpr size_t kTrialBytes = 64 << 10;
  const fs::path trial = folder / "room";
  const Descriptor file(::open(trial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const int error = file ? ::posix_fallocate(file.get(), 0, kTrialBytes) : errno;
  ::unlink(trial.c_str());
  if (error != ENOSPC && error != EDQUOT) return;
  fail("cannot write the probe's logs in {}: {}. Free some space, or set {} to another folder",
       folder.parent_path().string(), std::strerror(error),
       std::getenv(kSharedFolderVariable) != nullptr ? kSharedFolderVariable : "TMPDIR");
}

void fail_without_context(const std::string& who, const ProcessResult& result, const store::Folded& folded,
                          const std::string& stderr_tail) {
  if (result.status == kShellNotFound) fail("{} was not found. Check its path and PATH{}", who, stderr_tail);
  if (result.status == kShellCannotExecute) fail("{} cannot be executed. Check its permissions{}", who, stderr_tail);
  if (const std::string machine = why_no_gpu(); !machine.empty()) {
    fail("{} {}. {}{}", who, result.ok() ? "never used CUDA" : how_it_ended(result), machine, stderr_tail);
  }
  if (!folded.fatal.empty()) fail("{} cannot be measured. {}", who, folded.fatal);
  if (!result.ok())
    fail("{} {} before it used the GPU. Make it run alone first{}", who, how_it_ended(result), stderr_tail);
  if (folded.cuda_started) {
    fail("{} started CUDA but never made a context on a GPU. Check CUDA_VISIBLE_DEVICES{}", who, stderr_tail);
  }
  fail(
      "{} never used CUDA. If it should have, check that it sees a GPU and that nothing clears its environment, as "
      "sudo, docker and env -i do. If it reads standard input, give that with --input{}",
      who, stderr_tail);
}

}  // namespace cuwhy::run
