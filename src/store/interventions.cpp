#include "store/interventions.h"

#include "store/log_reader.h"

namespace cuwhy::store {

static_assert(wire::kNeeds == model::kNeeds &&
              static_cast<int>(wire::Need::unsteady_buffer) == static_cast<int>(model::Need::unsteady_buffer) &&
              static_cast<int>(wire::Change::swap_kernels) == static_cast<int>(model::Change::swap_kernels));

void add_tallies(const fs::path& folder, model::Intervention& intervention) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != wire::kLogSuffix) continue;
    wire::Intervened latest{};
    read_log<wire::Intervened>(MappedFile(entry.path()), [&](const wire::Intervened& tally, std::string_view /*tail*/) {
      if (static_cast<int>(tally.change) == static_cast<int>(intervention.change)) latest = tally;
    });
    intervention.made += latest.made;
    for (size_t need = 0; need < model::kNeeds; ++need) intervention.needed.at(need) += latest.needed.at(need);
  }
}

}  // namespace cuwhy::store
