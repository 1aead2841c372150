#pragma once

#include "base/files.h"
#include "store/process_log.h"

namespace cuwhy::store {

// Adds a process's counts to the run, and gives the run its marks if its steps stand for the job's. `shift` turns
// the log's times into the run's.
void add_step_marks(const MappedFile& log, model::Ns shift, int32_t rank, RunBuilder& builder);

}  // namespace cuwhy::store
