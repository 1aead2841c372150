#pragma once

// Changes the program's calls in alternating blocks of steps. wire/interventions.h describes the plan.
//
// It works from the driver's callbacks. At a call's start it changes an argument so that the call does nothing, and at
// its end it gives the result that the program expects. The rules that it lives by:
//
// 1. What could make a change unsafe is followed from the program's first call, in every block.
// 2. A call that is not known to be harmless first gets all that was withheld: the wait, the memory, the buffer.
// 3. In doubt, the call is left as it is, and the reason is counted.

#include <cupti.h>

#include <string_view>

namespace cuwhy::probe {

bool watch_for_interventions(CUpti_SubscriberHandle subscriber);
void on_intervened_call(CUpti_CallbackId id, const CUpti_CallbackData& call);

void note_code_for_interventions(std::string_view cubin);
void forget_context_in_interventions(CUcontext destroyed);

// The marker's launch at which the first block begins.
uint64_t first_intervened_launch();

void log_interventions();

}  // namespace cuwhy::probe
