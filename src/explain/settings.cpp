// environment.variable: a setting is blamed only when the mechanism that it controls is what moved the time.
#include "explain/settings.h"

#include <fmt/core.h>

#include "explain/causes.h"

namespace cuwhy::explain {
namespace {

struct Control {
  std::string_view prefix;  // of the setting's name
  std::string_view causes;  // that it can bring about
};

constexpr std::array kControls{
    Control{"CUDA_LAUNCH_BLOCKING", "host.api host.sync host.overlap"},
    Control{"CUDA_MODULE_", "startup.module-load startup.jit"},
    Control{"CUDA_CACHE_", "startup.jit"},
    Control{"CUDA_FORCE_", "startup.jit"},
    Control{"CUDA_DEVICE_MAX_", "host.overlap"},
    Control{"CUDA_SCALE_LAUNCH_QUEUES", "host.api"},
    Control{"CUDA_MANAGED_", "memory.page-faults"},
    Control{"CUDA_MPS_", "data.other"},
    Control{"cudaDeviceSchedule", "host.sync"},
    Control{"cudaLimitMaxL2", "data.other"},
    Control{"cudaLimitPersistingL2", "data.other"},
    Control{"cudaFuncCachePrefer", "data.other launch.occupancy"},
    Control{"CUBLASLT_LOG", "host.cpu"},
    Control{"CUBLAS_LOG", "host.cpu"},
    Control{"CUDNN_LOG", "host.cpu"},
    Control{"CUBLASLT_WORKSPACE", "library.kernel-choice"},
    Control{"CUBLAS_WORKSPACE", "library.kernel-choice"},
    Control{"CUBLAS_EMULATE", "library.kernel-choice"},
    Control{"CUDNN_CONV", "library.kernel-choice"},
    Control{"CUPY_ACCELERATORS", "library.kernel-choice launch.count"},
    Control{"CUPY_TF32", "library.kernel-choice"},
    Control{"CUPY_CACHE", "startup.jit"},
    Control{"DISABLE_ADDMM", "library.kernel-choice"},
    Control{"NVIDIA_TF32_OVERRIDE", "library.kernel-choice"},
    Control{"JAX_DEFAULT_MATMUL", "library.kernel-choice"},
    Control{"JAX_DISABLE_JIT", "launch.count host.cpu startup.jit"},
    Control{"JAX_ENABLE_X64", "library.kernel-choice code.precision"},
    Control{"NCCL_", "library.kernel-choice data.other"},
    Control{"OMP_NUM_THREADS", "host.cpu"},
    Control{"MKL_NUM_THREADS", "host.cpu"},
    Control{"OPENBLAS_NUM_THREADS", "host.cpu"},
    Control{"PYTORCH_", "host.allocation"},
    Control{"TORCH_ALLOW_TF32", "library.kernel-choice"},
    Control{"TORCH_BLAS", "library.kernel-choice"},
    Control{"TORCH_CUDNN", "library.kernel-choice"},
    Control{"TORCHDYNAMO_DISABLE", "library.kernel-choice launch.count startup.jit host.cpu"},
    Control{"TORCH_COMPILE_DISABLE", "library.kernel-choice launch.count startup.jit host.cpu"},
    Control{"TRITON_ALWAYS_COMPILE", "startup.jit"},
    Control{"XLA_PYTHON_CLIENT_", "host.allocation"},
};

bool controls(const std::string& setting, const std::string& cause) {
  return std::ranges::any_of(kControls, [&](const Control& control) {
    return setting.starts_with(control.prefix) && contains(control.causes, cause);
  });
}

}  // namespace

std::vector<SettingChange> changed_settings(const Comparison& comparison) {
  std::map<std::string, std::array<std::string, 2>> values;
  for (const size_t side : {kBefore, kAfter}) {
    const SideView& view = comparison.side(side);
    // Only the detail pass sees settings that are made through the API.
    for (const auto& [name, value] : (view.detail != nullptr ? *view.detail : view.side.runs[0]).settings)
      values[name][side] = value;
  }
  std::vector<SettingChange> changes;
  for (const auto& [name, value] : values) {
    const auto shown = [](const std::string& text) { return text.empty() ? "unset" : text; };
    if (value[kBefore] != value[kAfter])
      changes.push_back({name, fmt::format("{} ({} -> {})", name, shown(value[kBefore]), shown(value[kAfter]))});
  }
  return changes;
}

void explain_settings(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (const SettingChange& setting : changed_settings(comparison)) {
    const auto effects = std::ranges::stable_partition(findings, [&](const model::Finding& finding) {
      return finding.time == 0 || !controls(setting.name, finding.cause);
    });
    if (effects.empty()) continue;
    model::Finding finding =
        *std::ranges::max_element(effects, {}, [](const model::Finding& effect) { return std::abs(effect.time); });
    finding.time = 0;
    for (const model::Finding& effect : effects) finding.time += effect.time;
    if (contains(setting.name, "LAUNCH_BLOCKING") || controls(setting.name, "host.sync")) {
      finding.time += take_if_along(shares.idle, finding.time);  // the GPU empties after each launch or wait
    }
    // Any host code may have slowed, or any input changed, whatever the setting.
    if (finding.cause == "host.cpu" || finding.cause == "data.other") finding.evidence = model::Evidence::suspected;
    finding.details.insert(finding.details.begin(), finding.summary + ".");
    finding.cause = "environment.variable";
    finding.summary = "A setting differs: " + setting.phrase;
    finding.next = fmt::format("give both sides the same {}, and run again.", setting.name);
    findings.erase(effects.begin(), effects.end());
    findings.push_back(finding);
  }
}

}  // namespace cuwhy::explain
