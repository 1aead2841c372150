// environment.variable: a setting is blamed only if something in the process reads it, and the mechanism that it
// controls moved the time.

#include "explain/symptoms/settings.h"
#include "base/text.h"
#include "explain/proof/interventions.h"
#include "explain/rules/rules.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

using model::Cause;

struct Control {
  std::string_view prefix;  // of the setting's name
  std::string_view reader;  // a library; empty for the driver
  std::vector<model::Cause> causes;
};

const std::vector<Control> kControls{
    {"CUDA_LAUNCH_BLOCKING", "", {Cause::api, Cause::sync, Cause::overlap}},
    {"CUDA_MODULE_", "", {Cause::module_load, Cause::jit}},
    {"CUDA_CACHE_", "", {Cause::jit}},
    {"CUDA_FORCE_", "", {Cause::jit}},
    {"CUDA_DEVICE_MAX_", "", {Cause::overlap, Cause::collective}},
    {"CUDA_SCALE_LAUNCH_QUEUES", "", {Cause::api}},
    {"CUDA_MANAGED_", "", {Cause::page_faults}},
    {"CUDA_MPS_", "", {Cause::other_data}},
    {"cudaDeviceSchedule", "", {Cause::sync}},
    {"cudaLimitMaxL2", "", {Cause::other_data}},
    {"cudaLimitPersistingL2", "", {Cause::other_data}},
    {"cudaFuncCachePrefer", "", {Cause::other_data, Cause::occupancy}},
    {"CUBLASLT_LOG", "cuBLAS", {Cause::cpu}},
    {"CUBLAS_LOG", "cuBLAS", {Cause::cpu}},
    {"CUBLASLT_WORKSPACE", "cuBLAS", {Cause::kernel_choice}},
    {"CUBLAS_WORKSPACE", "cuBLAS", {Cause::kernel_choice}},
    {"CUBLAS_EMULATE", "cuBLAS", {Cause::kernel_choice}},
    {"NVIDIA_TF32_OVERRIDE", "cuBLAS", {Cause::kernel_choice}},
    {"NVIDIA_TF32_OVERRIDE", "cuDNN", {Cause::kernel_choice}},
    {"CUDNN_LOG", "cuDNN", {Cause::cpu}},
    {"CUDNN_CONV", "cuDNN", {Cause::kernel_choice}},
    {"CUPY_ACCELERATORS", "CuPy", {Cause::kernel_choice, Cause::launch_count}},
    {"CUPY_TF32", "CuPy", {Cause::kernel_choice}},
    {"CUPY_CACHE", "CuPy", {Cause::jit}},
    {"JAX_DEFAULT_MATMUL", "XLA", {Cause::kernel_choice}},
    {"JAX_DISABLE_JIT", "XLA", {Cause::launch_count, Cause::cpu, Cause::jit}},
    {"JAX_ENABLE_X64", "XLA", {Cause::kernel_choice, Cause::precision}},
    {"XLA_PYTHON_CLIENT_", "XLA", {Cause::allocation}},
    {"NCCL_", "NCCL", {Cause::collective}},
    {"OMP_NUM_THREADS", "OpenMP", {Cause::cpu}},
    {"MKL_NUM_THREADS", "OpenMP", {Cause::cpu}},
    {"OPENBLAS_NUM_THREADS", "OpenMP", {Cause::cpu}},
    {"PYTORCH_", "PyTorch", {Cause::allocation}},
    {"DISABLE_ADDMM", "PyTorch", {Cause::kernel_choice}},
    {"TORCH_ALLOW_TF32", "PyTorch", {Cause::kernel_choice}},
    {"TORCH_BLAS", "PyTorch", {Cause::kernel_choice}},
    {"TORCH_CUDNN", "PyTorch", {Cause::kernel_choice}},
    {"TORCHDYNAMO_DISABLE", "PyTorch", {Cause::kernel_choice, Cause::launch_count, Cause::jit, Cause::cpu}},
    {"TORCH_COMPILE_DISABLE", "PyTorch", {Cause::kernel_choice, Cause::launch_count, Cause::jit, Cause::cpu}},
    {"TRITON_ALWAYS_COMPILE", "Triton", {Cause::jit}},
};

// Frameworks load libraries that they never use, so for those that launch kernels, a kernel must have run.
bool is_at_work(const SideView& side, std::string_view reader) {
  if (std::ranges::any_of(side.kernels, [&](const auto& kernel) { return kernel.second.library == reader; }))
    return true;
  if (side.detail == nullptr) return false;
  if (reader == "OpenMP") {
    return std::ranges::any_of(side.detail->frames, [](const model::Frame& frame) {
      return contains_any(frame.module, {"libgomp", "libomp", "libiomp", "mkl", "openblas", "libtorch"}) ||
             contains(frame.function, "_omp_fn");
    });
  }
  return (model::is_framework(reader) || reader == "Triton") &&
         std::ranges::count(side.detail->libraries, reader, &model::Library::name) > 0;
}

}  // namespace

void claim_settings(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  const model::Intervention* carrying = carrying_variables(comparison.recording);
  for (const SettingChange& setting : changed_settings(comparison)) {
    const bool carries = carrying != nullptr && std::ranges::count(carrying->subjects, setting.name) > 0;
    if (!carries && (carrying != nullptr || is_cleared_variable(comparison.recording, setting.name))) continue;
    Claim claim{{.cause = Cause::variable,
                 .headline = state(model::Headline::other_setting, setting.statement()),
                 .advice = state(model::Advice::same_setting, setting.name)}};
    for (const Control& control : kControls) {
      if (setting.name.starts_with(control.prefix) &&
          (control.reader.empty() || is_at_work(comparison.before, control.reader) ||
           is_at_work(comparison.after, control.reader)))
        claim.absorbs = control.causes;
    }
    // Where the time came back with it, all that moved is its effect, whatever the mechanism.
    if (carries && (claim.absorbs.empty() || part_recovered(*carrying) >= 1 - kVariablesCleared)) {
      for (const model::CauseEntry& entry : model::catalogue()) {
        if (family_of(entry.cause) != "work" && entry.cause != Cause::variable) claim.absorbs.push_back(entry.cause);
      }
    }
    if (claim.absorbs.empty()) continue;
    // The GPU empties after each launch or wait.
    if (std::ranges::count(claim.absorbs, Cause::sync) > 0) claim.effects.along(ledger.idle());
    if (carries && part_recovered(*carrying) >= 1 - kVariablesCleared) claim.effects.all(ledger.idle());
    claims.push_back(std::move(claim));
  }
}

}  // namespace cuwhy::explain
