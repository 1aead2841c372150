#include "store/step_marks.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "store/log_reader.h"

namespace cuwhy::store {

void add_step_marks(const MappedFile& log, model::Ns shift, int32_t rank, RunBuilder& builder) {
  model::Run& run = builder.run;
  std::vector<model::StepMark> marks;
  std::optional<wire::Tally> tally;
  // Events tell only their distance. None is reached before it is issued, and on an idle GPU it is reached at once.
  model::Ns origin = INT64_MIN;
  read_log<wire::StepMark, wire::Tally>(log, [&]<class Record>(const Record& record, std::string_view /*tail*/) {
    if constexpr (std::is_same_v<Record, wire::Tally>) {
      tally = record;
    } else {
      // On several streams, a later launch may end sooner.
      marks.push_back({record.launch, std::max(record.elapsed, marks.empty() ? 0 : marks.back().time)});
      origin = std::max(origin, record.issued + shift - record.elapsed);
    }
  });
  if (tally) run.launches = std::max<int64_t>(run.launches, 0) + static_cast<int64_t>(tally->launches);
  if (marks.empty()) return;
  for (model::StepMark& mark : marks) mark.time += origin;
  const uint64_t launches = std::max(marks.back().launch, tally ? tally->marker_launches : 0);
  // The marker's launches in a step were counted on the lowest rank, and others may make more. Of the processes that
  // make as many, the last to finish sets the pace.
  const int32_t lowest = std::exchange(builder.marked_rank, std::min(builder.marked_rank, rank));
  if (!run.marks.empty()) {
    const bool wins = launches == run.marker_launches ? marks.back().time >= run.marks.back().time
                      : rank == lowest                ? launches > run.marker_launches
                                                      : rank == builder.marked_rank;
    if (!wins) return;
  }
  run.marker_launches = launches;
  run.marks = std::move(marks);
}

}  // namespace cuwhy::store
