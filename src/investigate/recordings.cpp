#include "investigate/recordings.h"

#include <algorithm>

#include "base/error.h"
#include "explain/explain.h"
#include "investigate/exhibits.h"
#include "run/disassembly.h"
#include "sass/occupancy.h"

namespace cuwhy::investigate {

void add_occupancy(model::Recording& recording) {
  for (model::Side& side : recording.sides) {
    for (const model::Run& run : side.runs) {
      for (const model::OpType& type : run.op_types) {
        if (type.kind != model::OpKind::kernel || run.devices.empty() || side.occupancy.contains(type.shape)) continue;
        if (side.profile && (type.shape.registers == 0 || !side.profile->shows_shared)) continue;
        const model::Device& device = run.devices[type.device != model::kNone ? type.device : 0];
        if (const auto found = sass::occupancy(device, type.shape)) side.occupancy[type.shape] = *found;
      }
    }
  }
}

void add_studies(model::Recording& recording, const explain::Comparison& comparison, bool with_sass) {
  if (recording.sides[0].listings.empty() || recording.sides[1].listings.empty()) return;
  for (const auto& [first, second] : explain::changed_code(comparison)) {
    const model::Listing* before = find_listing(recording.sides[0].listings, first.identity);
    const model::Listing* after = find_listing(recording.sides[1].listings, second.identity);
    if (before != nullptr && after != nullptr)
      recording.studies[{first.identity, second.identity}] = run::study_code(*before, *after, with_sass);
  }
}

model::Report explain_recording(model::Recording& recording, const explain::Focus& focus) {
  add_occupancy(recording);
  const explain::Analysis analysis(recording);
  add_studies(recording, analysis.whole, focus.sass);
  model::Report report = explain::compare(analysis);
  focus.narrow_down(report);
  if (focus.sass && recording.studies.empty())
    report.notes.insert(report.notes.begin(), state(model::Note::no_instruction_diff));
  if (focus.exhibits) add_exhibits(analysis, report);
  return report;
}

model::Overview show_recording(model::Recording& recording, const explain::Focus& focus) {
  add_occupancy(recording);
  model::Overview overview = explain::overview(recording);
  bool found = false;
  for (model::Overview::TracedRun& run : overview.runs) {
    std::erase_if(run.kernels,
                  [&](const model::KernelTotal& kernel) { return !focus.wants(kernel.name, kernel.symbol); });
    found = found || !run.kernels.empty();
  }
  if (!found && focus.kernel.given())
    fail("no kernel that ran matches {}. Leave --kernel out to list them", focus.kernel.text());
  if (focus.exhibits) add_exhibits(recording, overview);
  return overview;
}

}  // namespace cuwhy::investigate
