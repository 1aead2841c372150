#include "run/installation.h"

#include <dlfcn.h>
#include <glob.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "run/nvml.h"

namespace cuwhy::run {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path own_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Installed, or in the build folder.
fs::path own_libraries() { return own_prefix() / (is_there(own_prefix() / "libexec/cuwhy") ? "libexec/cuwhy" : "lib"); }

// In reverse order, so that the highest version comes first.
void add_matches(const std::string& pattern, std::vector<fs::path>& paths) {
  glob_t matches{};
  ::glob(pattern.c_str(), 0, nullptr, &matches);
  for (size_t i = matches.gl_pathc; i-- > 0;) paths.emplace_back(matches.gl_pathv[i]);
  ::globfree(&matches);
}

}  // namespace

fs::path find_probe() {
  const std::string given = variable("CUWHY_PROBE");
  const fs::path probe = given.empty() ? own_libraries() / "libcuwhy_probe.so" : fs::path(given);
  if (!is_there(probe)) {
    fail(
        "the probe {} is missing. Keep cuwhy's bin folder beside its libexec or lib, or set CUWHY_PROBE. A cuwhy that "
        "was built without the CUDA toolkit has none",
        probe.string());
  }
  return fs::absolute(probe);
}

fs::path find_replay() {
  const fs::path replay = find_probe().parent_path() / "cuwhy-replay";
  if (!is_there(replay)) fail("{} is missing. Keep it beside the probe", replay.string());
  return replay;
}

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!variable(name).empty()) roots.emplace_back(variable(name));
  }
  if (const fs::path nvcc = find_in_path("nvcc"); !nvcc.empty())
    roots.push_back(fs::canonical(nvcc).parent_path().parent_path());
  if (!variable("CONDA_PREFIX").empty()) roots.emplace_back(variable("CONDA_PREFIX"));
  roots.emplace_back("/usr/local/cuda");
  add_matches("/usr/local/cuda-*", roots);
  roots.emplace_back("/opt/cuda");
  // NVIDIA's Python packages: those that pip installed with cuwhy, and those of the interpreter that is first in PATH.
  add_matches(own_prefix() / "lib/python3*/*-packages/nvidia/cu*", roots);
  add_matches(own_prefix() / "nvidia/cu*", roots);  // of `pip install --target`
  if (const fs::path python = find_in_path("python3"); !python.empty()) {
    add_matches(python.parent_path().parent_path() / "lib/python3*/*-packages/nvidia/cu*", roots);
  }
  return roots;
}

std::vector<fs::path> library_folders() {
  const std::string search_path = variable("LD_LIBRARY_PATH");
  std::vector<fs::path> folders;
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  for (const fs::path& root : toolkit_roots()) {
    for (const char* below : {"lib64", "extras/CUPTI/lib64", "lib"}) folders.push_back(root / below);
  }
  add_matches("/usr/lib/*-linux-gnu", folders);
  folders.emplace_back("/usr/lib64");
  return folders;
}

fs::path find_nvdisasm() {
  if (const std::string given = variable("CUWHY_NVDISASM"); !given.empty())
    return is_there(given) ? fs::absolute(given) : fs::path();
  if (fs::path found = find_in_path("nvdisasm"); !found.empty()) return found;
  std::vector<fs::path> roots = toolkit_roots();
  roots.push_back(own_prefix() / "nvidia/cu13");
  for (const fs::path& root : roots) {
    if (is_there(root / "bin/nvdisasm")) return root / "bin/nvdisasm";
  }
  return is_there(own_libraries() / "nvdisasm") ? own_libraries() / "nvdisasm" : fs::path();
}

std::string why_no_gpu() {
  const Nvml& nvml = Nvml::get();
  constexpr const char* kWayOut =
      "Install NVIDIA's driver, or in a container pass the GPU through. `cuwhy diff` and `cuwhy show` need none";
  if (!nvml.library_found()) {
    // Some systems, such as Jetson, have a driver without NVML. Loading the library does not start CUDA.
    if (::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr) return {};
    return fmt::format("This machine has no NVIDIA driver (libcuda.so.1 was not found). {}", kWayOut);
  }
  if (!nvml.problem().empty()) return fmt::format("The NVIDIA driver does not work: {}. {}", nvml.problem(), kWayOut);
  if (nvml.read().empty()) return fmt::format("The NVIDIA driver {} finds no GPU. Check `nvidia-smi`", nvml.driver());
  return {};
}

}  // namespace cuwhy::run
