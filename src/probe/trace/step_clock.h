// Counts launches, and times steps without tracing them. The host runs many steps ahead of the GPU, so the clock is the
// GPU's: every so often, an event is recorded behind a launch of the marker.
#pragma once

#include <cupti.h>

namespace cuwhy::probe {

// Enables the few callbacks that this needs, and with `alone` disables the driver's others.
bool watch_launches(CUpti_SubscriberHandle subscriber, bool alone);

// Whether this callback is the end of a launch in the driver.
bool ends_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept;
// Without `may_mark`, the launch is only counted.
void on_launch(CUpti_CallbackId id, const CUpti_CallbackData& call, bool may_mark);

uint64_t marker_launches();
// By default the first launch gets the first mark.
void mark_from(uint64_t launch);

// Whether this callback is the start of a call that may destroy a context, and with it the events.
bool may_end_context(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept;
// Logs the marks that the GPU has reached.
void settle_marks();
// Also logs the counts.
void log_steps();
void forget_marks_in(CUcontext destroyed);

}  // namespace cuwhy::probe
