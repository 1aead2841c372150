// How the driver's and the runtime's functions announce themselves and their work.
#pragma once

#include "standin/tracer.h"

namespace standin {

// Calls that are nested in another share its correlation id.
struct Correlation {
  uint32_t id = 0;
  int depth = 0;
};
Correlation& correlation();
uint32_t next_correlation_id();
CUcontext calling_context();

inline void announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (const Tracer* tracer = standinTracing()->tracer) tracer->callback(domain, id, data);
}

template <class Record>
void emit(const Record& record, uint64_t done = 0) {
  const Tracer* tracer = standinTracing()->tracer;
  if (tracer != nullptr) tracer->activity(reinterpret_cast<const CUpti_Activity*>(&record), sizeof record, done);
}

struct Api {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  const char* name;
  const char* symbol = nullptr;  // of the kernel that is launched
};

// Runs `body` between the enter and exit callbacks. The first may change `parameters`, and the second the result.
template <class Parameters, class Body>
auto api_call(const Api& api, const Parameters& parameters, Body body) {
  Correlation& current = correlation();
  if (current.depth++ == 0) current.id = next_correlation_id();
  decltype(body()) result{};
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = api.name,
                          .functionParams = &parameters,
                          .functionReturnValue = &result,
                          .symbolName = api.symbol,
                          .context = calling_context(),
                          .correlationId = current.id};
  announce(api.domain, api.id, &data);
  result = body();
  data.callbackSite = CUPTI_API_EXIT;
  announce(api.domain, api.id, &data);
  --current.depth;
  return result;
}

}  // namespace standin
