// libcuwhy_settings.so is preloaded to give variables other values, even where the command sets them itself. It uses
// only the C library, since it is loaded into every process of the command.

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "wire/interventions.h"

namespace {

// Null if the entry is not that name's.
char* after_name(char* entry, const char* name) {
  const size_t length = std::strlen(name);
  return std::strncmp(entry, name, length) == 0 && (entry[length] == '=' || entry[length] == 0) ? entry + length
                                                                                                : nullptr;
}

char* in_environment(const char* name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (char* rest = after_name(*entry, name); rest != nullptr && *rest == '=') return rest + 1;
  }
  return nullptr;
}

// The entries, each with a NUL, and an empty one last. They are first asked for while libraries load, on one thread.
char* overrides() {
  static std::array<char, 1 << 14> entries;
  const char* given = entries[0] == 0 ? in_environment(cuwhy::wire::kSettingsVariable) : nullptr;
  for (size_t at = 0; given != nullptr && given[at] != 0 && at + 2 < entries.size(); ++at)
    entries[at] = given[at] == '\n' ? '\0' : given[at];
  return entries.data();
}

// For those that read the environment itself, as Python does.
__attribute__((constructor)) void apply_overrides() {
  for (char* entry = overrides(); *entry != 0; entry += std::strlen(entry) + 1) {
    if (std::strchr(entry, '=') != nullptr) {
      ::putenv(entry);
    } else {
      ::unsetenv(entry);
    }
  }
}

}  // namespace

extern "C" char* getenv(const char* name) noexcept {
  for (char* entry = overrides(); *entry != 0; entry += std::strlen(entry) + 1) {
    if (char* rest = after_name(entry, name)) return *rest == '=' ? rest + 1 : nullptr;
  }
  return in_environment(name);
}
