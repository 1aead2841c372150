#include "probe/core/cupti_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "wire/cupti_results.h"

namespace cuwhy::probe {
namespace {

std::string cupti_path(const char* given) {
  std::string path;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* found) {
        if (std::strstr(info->dlpi_name, "/libcupti") == nullptr) return 0;
        *static_cast<std::string*>(found) = info->dlpi_name;
        return 1;
      },
      &path);
  return path.empty() && given != nullptr ? given : path;
}

}  // namespace

bool load_cupti(const char* given) {
  const std::string path = cupti_path(given);
  if (path.empty()) {
    log_problem("CUPTI was not found. Install the CUDA toolkit's CUPTI, or set CUWHY_CUPTI to libcupti's path.", true);
    return false;
  }
  void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    log_problem(std::string("CUPTI could not be loaded: ") + ::dlerror() + ". Set CUWHY_CUPTI to libcupti's path.",
                true);
    return false;
  }
  const char* missing = nullptr;
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    if (function == nullptr) missing = name;
  };
  auto& api = immortal<Cupti>();
  api.library = library;
  bind(api.subscribe, "cuptiSubscribe");
  bind(api.enable_callback, "cuptiEnableCallback");
  bind(api.enable_domain, "cuptiEnableDomain");
  bind(api.callback_name, "cuptiGetCallbackName");
  bind(api.result_string, "cuptiGetResultString");
  bind(api.device_id, "cuptiGetDeviceId");
  bind(api.graph_node_id, "cuptiGetGraphNodeId");
  bind(api.enable_activity, "cuptiActivityEnable");
  bind(api.disable_activity, "cuptiActivityDisable");
  bind(api.finalize, "cuptiFinalize");
  bind(api.register_buffers, "cuptiActivityRegisterCallbacks");
  bind(api.register_clock, "cuptiActivityRegisterTimestampCallback");
  bind(api.timestamp, "cuptiGetTimestamp");
  bind(api.next_record, "cuptiActivityGetNextRecord");
  bind(api.dropped_records, "cuptiActivityGetNumDroppedRecords");
  bind(api.flush, "cuptiActivityFlushAll");
  bind(api.configure_paging, "cuptiActivityConfigureUnifiedMemoryCounter");
  if (missing != nullptr) log_problem(path + " lacks " + missing + ". CUPTI 12 or newer is needed.", true);
  return missing == nullptr;
}

const Cupti& cupti() { return immortal<Cupti>(); }

bool cupti_did(const std::string& action, CUptiResult result, bool fatal) {
  if (result == CUPTI_SUCCESS) return true;
  const char* name = nullptr;
  cupti().result_string(result, &name);
  std::string sentence = "CUPTI could not " + action + " (" + (name != nullptr ? name : std::to_string(result)) + ")";
  const std::string_view obstacle = wire::cupti_obstacle(result);
  if (fatal && !obstacle.empty()) sentence.append(", because ").append(obstacle);
  log_problem(sentence + ".", fatal);
  return false;
}

}  // namespace cuwhy::probe
