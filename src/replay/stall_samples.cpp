// Samples of where warps are, and why they wait.
#include <cupti_pcsampling.h>

#include "base/process.h"
#include "replay/steps.h"

namespace cuwhy::replay {
namespace {

constexpr size_t kMostSampledInstructions = 5000, kMostSampledLaunches = 20;
constexpr int64_t kEnoughSampling = 20'000'000;
constexpr uint32_t kLogSamplingPeriod = 11;  // in cycles

// CUPTI fills arrays that its caller owns.
struct SampleBuffer {
  explicit SampleBuffer(size_t reasons) : stalls(kMostSampledInstructions * reasons), places(kMostSampledInstructions) {
    for (size_t i = 0; i < places.size(); ++i) places[i].stallReason = &stalls[i * reasons];
    data = {.size = sizeof data, .collectNumPcs = places.size(), .pPcData = places.data()};
  }

  std::vector<CUpti_PCSamplingStallReason> stalls;
  std::vector<CUpti_PCSamplingPCData> places;
  CUpti_PCSamplingData data{};
};

// By CUPTI's index. Its total, and the twin of each reason that counts only cycles with no issue, are left out.
std::map<uint32_t, std::string> stall_reasons(size_t& count) {
  constexpr std::string_view kPrefix = "smsp__pcsamp_warps_issue_stalled_";
  CUpti_PCSamplingGetNumStallReasonsParams number{
      .size = CUpti_PCSamplingGetNumStallReasonsParamsSize, .ctx = gpu().context, .numStallReasons = &count};
  CUPTI(cuptiPCSamplingGetNumStallReasons, &number);
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  for (size_t i = 0; i < count; ++i) names[i] = texts[i].data();
  CUpti_PCSamplingGetStallReasonsParams list{.size = CUpti_PCSamplingGetStallReasonsParamsSize,
                                             .ctx = gpu().context,
                                             .numStallReasons = count,
                                             .stallReasonIndex = indices.data(),
                                             .stallReasons = names.data()};
  CUPTI(cuptiPCSamplingGetStallReasons, &list);
  std::map<uint32_t, std::string> reasons;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name = names[i];
    if (name.starts_with(kPrefix) && !name.ends_with("_not_issued")) reasons[indices[i]] = name.substr(kPrefix.size());
  }
  return reasons;
}

void configure_sampling(SampleBuffer& buffer) {
  std::array<CUpti_PCSamplingConfigurationInfo, 3> settings{};
  settings[0].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE;
  settings[0].attributeData.collectionModeData.collectionMode = CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
  settings[1].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD;
  settings[1].attributeData.samplingPeriodData.samplingPeriod = kLogSamplingPeriod;
  settings[2].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER;
  settings[2].attributeData.samplingDataBufferData.samplingDataBuffer = &buffer.data;
  CUpti_PCSamplingConfigurationInfoParams all{.size = CUpti_PCSamplingConfigurationInfoParamsSize,
                                              .ctx = gpu().context,
                                              .numAttributes = settings.size(),
                                              .pPCSamplingConfigurationInfo = settings.data()};
  CUPTI(cuptiPCSamplingSetConfigurationAttribute, &all);
}

Json sample_launches(Stage& stage, Swap swap) {
  CUpti_PCSamplingEnableParams enable{.size = CUpti_PCSamplingEnableParamsSize, .ctx = gpu().context};
  CUPTI(cuptiPCSamplingEnable, &enable);
  size_t count = 0;
  const std::map<uint32_t, std::string> reasons = stall_reasons(count);
  SampleBuffer configured(count);
  SampleBuffer fetched(count);
  configure_sampling(configured);
  stage.set(swap);

  std::map<std::tuple<bool, uint32_t, std::string>, uint64_t> samples;
  const auto add = [&](const SampleBuffer& buffer) {
    for (const CUpti_PCSamplingPCData& place :
         std::span(buffer.places).first(std::min(buffer.data.totalNumPcs, buffer.places.size()))) {
      const bool callee =
          place.functionName != nullptr && place.functionName != stage.giver(wire::kCode).capsule().symbol;
      for (size_t i = 0; i < std::min(place.stallReasonCount, count); ++i) {
        const auto reason = reasons.find(place.stallReason[i].pcSamplingStallReasonIndex);
        if (reason != reasons.end())
          samples[{callee, static_cast<uint32_t>(place.pcOffset), reason->second}] += place.stallReason[i].samples;
      }
    }
  };
  const int64_t started = now_ns();
  for (size_t i = 0; i == 0 || (i < kMostSampledLaunches && now_ns() - started < kEnoughSampling); ++i) {
    stage.restore();
    stage.launch();
    stage.wait();
    do {
      CUpti_PCSamplingGetDataParams fetch{
          .size = CUpti_PCSamplingGetDataParamsSize, .ctx = gpu().context, .pcSamplingData = &fetched.data};
      CUPTI(cuptiPCSamplingGetData, &fetch);
      add(fetched);
    } while (fetched.data.remainingNumPcs > 0 && fetched.data.totalNumPcs > 0);
  }
  CUpti_PCSamplingDisableParams disable{.size = CUpti_PCSamplingDisableParamsSize, .ctx = gpu().context};
  CUPTI(cuptiPCSamplingDisable, &disable);
  add(configured);

  Json list = Json::array();
  for (const auto& [key, number] : samples) {
    const auto& [callee, offset, reason] = key;
    if (number > 0)
      list.push_back({{"in_callee", callee}, {"offset", offset}, {"reason", reason}, {"samples", number}});
  }
  return list;
}

}  // namespace

void sample_stalls(Stage& stage, const Swaps& swaps, const Put& put) {
  for (const Swap swap : swaps) {
    stage.set_known(swap);
    stage.unload_code();
    put("/stalls/-", {{"swap", swap}, {"samples", sample_launches(stage, swap)}});
  }
}

}  // namespace cuwhy::replay
