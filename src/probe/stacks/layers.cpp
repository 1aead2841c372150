#include "probe/stacks/layers.h"

#include <unistd.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "probe/stacks/optimizers.h"
#include "probe/stacks/python.h"
#include "probe/stacks/python_api.h"

namespace cuwhy::probe {
namespace {

constexpr size_t kMostLayers = 100'000;

// Offsets that are the same in every version.
constexpr int kTypeOfObject = 8, kNameOfType = 24, kTargetOfWeakReference = 16;

struct Layers {
  struct Named {
    Object weak_reference;  // tells the module from a later one at the same address
    uint32_t name = 0;
  };

  std::mutex mutex;  // never held while Python runs
  std::unordered_map<uintptr_t, Named> named;
  NameCache classes;
  std::atomic<bool> asked = false;
};

const char* class_of(uintptr_t module) {
  return field_at<const char*>(field_at<uintptr_t>(module + kTypeOfObject) + kNameOfType);
}

// 0 if it has none.
uint32_t given_name(uintptr_t module) {
  auto& layers = immortal<Layers>();
  const std::lock_guard lock(layers.mutex);
  const auto found = layers.named.find(module);
  if (found == layers.named.end()) return 0;
  const auto reference = reinterpret_cast<uintptr_t>(found->second.weak_reference.get());
  return field_at<uintptr_t>(reference + kTargetOfWeakReference) == module ? found->second.name : 0;
}

bool give_name(void* module, const std::string& name) {
  static const auto weak_reference = python_symbol<void*(void*, void*)>("PyWeakref_NewRef");
  Layers::Named named{Object(weak_reference(module, nullptr)), text_id(name)};
  auto& layers = immortal<Layers>();
  const std::lock_guard lock(layers.mutex);
  if (!named.weak_reference || layers.named.size() >= kMostLayers) return false;
  std::swap(layers.named[reinterpret_cast<uintptr_t>(module)], named);
  return true;
}

// Breadth first, so that a shared module gets its shortest path. No Python code is called.
void name_tree(uintptr_t root) {
  static const auto hold = python_symbol<void(void*)>("Py_IncRef");
  static const auto attributes_of = python_symbol<void*(void*, void*)>("PyObject_GenericGetDict");
  static const auto item_of = python_symbol<void*(void*, const char*)>("PyDict_GetItemString");
  static const auto next_item = python_symbol<int(void*, ssize_t*, void**, void**)>("PyDict_Next");
  static const auto text_of = python_symbol<const char*(void*)>("PyUnicode_AsUTF8");
  static const auto clear_error = python_symbol<void()>("PyErr_Clear");
  std::deque<std::pair<Object, std::string>> waiting;
  const auto add = [&](void* module, std::string path) {
    hold(module);
    waiting.emplace_back(module, std::move(path));
  };
  for (add(reinterpret_cast<void*>(root), ""); !waiting.empty(); waiting.pop_front(), clear_error()) {
    const auto& [module, path] = waiting.front();
    if (given_name(reinterpret_cast<uintptr_t>(module.get())) != 0) continue;
    if (!give_name(module.get(), path.empty() ? class_of(root) : path)) continue;
    const Object attributes(attributes_of(module.get(), nullptr));
    void* children = attributes ? item_of(attributes.get(), "_modules") : nullptr;
    void* key = nullptr;
    void* child = nullptr;
    for (ssize_t position = 0; children != nullptr && next_item(children, &position, &key, &child) != 0;) {
      if (const char* name = text_of(key)) add(child, path.empty() ? name : path + "." + name);
    }
  }
}

int name_modules_under_way(void* /*unused*/) {
  if (!log_is_open()) return 0;
  guarded([] {
    for (const uintptr_t module : modules_under_way(python_thread())) name_tree(module);
    look_for_optimizer();
    immortal<Layers>().asked = false;
  });
  return 0;
}

}  // namespace

uint32_t layer_name(uintptr_t module) {
  if (const uint32_t name = given_name(module)) return name;
  static thread_local const bool on_main_thread = ::gettid() == ::getpid();
  auto& layers = immortal<Layers>();
  if (on_main_thread && !layers.asked.exchange(true)) layers.asked = call_from_python(name_modules_under_way);
  const std::lock_guard lock(layers.mutex);
  return layers.classes.id(class_of(module));
}

}  // namespace cuwhy::probe
