#include "probe/stacks/optimizers.h"

#include <sys/types.h>

#include "probe/core/log.h"
#include "probe/stacks/python_api.h"

namespace cuwhy::probe {
namespace {

// Null if there is none.
Object attribute(void* object, const char* name) {
  static const auto get = python_symbol<void*(void*, const char*)>("PyObject_GetAttrString");
  static const auto clear_error = python_symbol<void()>("PyErr_Clear");
  Object found(object != nullptr ? get(object, name) : nullptr);
  if (!found) clear_error();
  return found;
}

// A class's first instance wraps its `step` for the profiler, and flags that as `hooked`.
bool was_instantiated(void* type) {
  static const auto call = python_symbol<void*(void*, void*)>("PyObject_CallObject");
  static const auto size_of = python_symbol<ssize_t(void*)>("PyList_Size");
  static const auto item_of = python_symbol<void*(void*, ssize_t)>("PyList_GetItem");
  if (attribute(attribute(type, "step").get(), "hooked")) return true;
  const Object method = attribute(type, "__subclasses__");
  const Object derived(method ? call(method.get(), nullptr) : nullptr);
  for (ssize_t index = 0; derived && index < size_of(derived.get()); ++index) {
    if (was_instantiated(item_of(derived.get(), index))) return true;
  }
  return false;
}

}  // namespace

void look_for_optimizer() {
  static const auto modules = python_symbol<void*()>("PyImport_GetModuleDict");
  static const auto item_of = python_symbol<void*(void*, const char*)>("PyDict_GetItemString");
  static bool seen = false;
  if (seen) return;
  seen = was_instantiated(attribute(item_of(modules(), "torch.optim.optimizer"), "Optimizer").get());
  if (seen) log_mark(wire::Mark::optimizer_made);
}

}  // namespace cuwhy::probe
