// NVTX ranges around a block of steps, in each of the forms that NVTX offers.
#include <nvtx3/nvToolsExt.h>

#include "standin/script.h"

namespace standin {
namespace {

void pushed_range(const Step& step) {
  nvtxRangePushA(step.subject.c_str());
  run_steps(step.block);
  nvtxRangePop();
}

void started_range(const Step& step) {
  const nvtxRangeId_t id = nvtxRangeStartW(std::wstring(step.subject.begin(), step.subject.end()).c_str());
  run_steps(step.block);
  nvtxRangeEnd(id);
}

void domain_range(const Step& step) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("stand-in");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, step.subject.c_str());
  nvtxDomainRangePushEx(domain, &event);
  run_steps(step.block);
  nvtxDomainRangePop(domain);
}

const Verbs kNvtxVerbs{{"range", pushed_range}, {"started_range", started_range}, {"domain_range", domain_range}};

}  // namespace
}  // namespace standin
