// The simulated machine: a folder, named by STANDIN_MACHINE, with one file for each setting. The driver and NVML
// live in different processes, and a setting may change while they run.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace standin {

constexpr const char* kMachineVariable = "STANDIN_MACHINE";

inline std::filesystem::path machine_folder() {
  const char* folder = std::getenv(kMachineVariable);
  return folder != nullptr ? folder : "";
}

inline std::string setting(const std::string& name, const std::string& otherwise) {
  std::string value;
  if (machine_folder().empty()) return otherwise;
  return std::getline(std::ifstream(machine_folder() / name), value) ? value : otherwise;
}

inline int64_t setting(const std::string& name, int64_t otherwise) {
  return std::stoll(setting(name, std::to_string(otherwise)), nullptr, 0);
}

inline void change_setting(const std::filesystem::path& machine, const std::string& name, const std::string& value) {
  if (machine.empty()) return;
  const std::filesystem::path partial = machine / ("partial." + std::to_string(::gettid()));
  std::ofstream(partial) << value;
  std::filesystem::rename(partial, machine / name);
}

inline std::string of_gpu(int gpu, const std::string& name) { return "gpu" + std::to_string(gpu) + "." + name; }

inline int gpu_count() { return static_cast<int>(setting("gpus", 2)); }
inline std::string gpu_name(int gpu) { return setting(of_gpu(gpu, "name"), "Stand-in GPU"); }
inline int cuda_version() { return static_cast<int>(setting("cuda_version", 13000)); }

// Every byte of a GPU's UUID.
inline uint8_t uuid_byte(int gpu) { return 0xa0 + gpu; }

// Followed by a process id: a setting that exists once that process has a context on the GPU.
inline std::string context_prefix(int gpu) { return of_gpu(gpu, "context."); }

}  // namespace standin
