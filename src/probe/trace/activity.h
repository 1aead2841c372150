// CUPTI's activity records: what the GPU did, and what the driver did on the host.
#pragma once

namespace cuwhy::probe {

// Enables the records that this pass needs. False after a fatal problem.
bool start_activity();

// Page-fault records can be enabled only between cuInit and the first context.
void start_paging_records();

// Work that has been launched still gets its record.
void stop_activity();
bool awaits_records();

// Moves finished records to the log. The last flush also takes the records of work that never finished.
void flush_activity(bool last);

// From then on, work that never finishes counts as lost, and not as the usual tail of a program that exits.
void note_context_destroyed();

// Should CUPTI go on asking the probe for the time after it has detached, it gets its own default clock's.
void give_up_clock();

}  // namespace cuwhy::probe
