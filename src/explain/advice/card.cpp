#include "explain/advice/card.h"

#include <algorithm>

#include "base/text.h"

namespace cuwhy::explain::advice {
namespace {

struct DataSheet {
  std::string_view name;
  double gigabytes_a_second, boost_mhz;
};

// The first that fits counts.
// clang-format off
constexpr std::array<DataSheet, 26> kDataSheets{{
    {"B200", 8000, 1965}, {"GB200", 8000, 2062}, {"H200", 4800, 1980}, {"GH200", 4000, 1980},
    {"H100 NVL", 3900, 1785}, {"H100 PCIe", 2000, 1755}, {"H100", 3350, 1980}, {"A100 SXM4 80GB", 2039, 1410},
    {"A100 80GB", 1935, 1410}, {"A100", 1555, 1410}, {"A10G", 600, 1710}, {"A10", 600, 1695}, {"A30", 933, 1440},
    {"A40", 696, 1740}, {"L40S", 864, 2520}, {"L40", 864, 2490}, {"L4", 300, 2040}, {"T4", 320, 1590},
    {"V100", 900, 1530}, {"P100", 732, 1480}, {"RTX 3090 Ti", 1008, 1860}, {"RTX 3090", 936, 1695},
    {"RTX 4090", 1008, 2520}, {"RTX 5090", 1792, 2407}, {"RTX A6000", 768, 1800}, {"RTX 6000 Ada", 960, 2505}}};
// clang-format on

const DataSheet* data_sheet_of(const std::string& device) {
  std::string words = " " + device + " ";
  std::ranges::replace(words, '-', ' ');
  if (contains_any(words, {" Laptop ", " MIG "})) return nullptr;
  const auto* found = std::ranges::find_if(
      kDataSheets, [&](const DataSheet& sheet) { return contains(words, " " + std::string(sheet.name) + " "); });
  return found != kDataSheets.end() ? found : nullptr;
}

// Of one multiprocessor, with a multiply-add as two.
std::array<double, kArithmeticNames.size()> throughputs(int major, int minor) {
  const bool for_data_centres = (minor == 0 && major <= 10);
  const double singles = major == 7 || (major <= 8 && minor == 0) ? 128 : 256;
  const double doubles = !for_data_centres ? (major == 6 ? 8 : 4) : major >= 9 ? 128 : 64;
  const double tensor = major < 7                  ? NAN
                        : major == 10              ? 8192
                        : major == 9               ? 4096
                        : major == 8 && minor == 0 ? 2048
                                                   : 1024;
  return {singles, doubles, tensor, major >= 8 ? tensor / 2 : NAN, major * 10 + minor >= 89 ? tensor * 2 : NAN};
}

}  // namespace

Card::Card(const model::Side& side) {
  const model::Device* device = nullptr;
  double mhz = 0;
  for (const model::Run& run : side.runs) {
    if (run.devices.empty()) continue;
    if (device == nullptr) device = run.devices.data();
    mhz = std::max<double>(mhz, run.devices[0].state.sm_mhz);
  }
  if (device == nullptr) return;
  name = device->name;
  if (const DataSheet* sheet = data_sheet_of(name)) {
    memory_bytes = sheet->gigabytes_a_second;
    mhz = std::max(mhz, sheet->boost_mhz);  // a short program ends before a reading shows its clock
  }
  if (device->multiprocessors > 0) multiprocessors = device->multiprocessors;
  if (mhz > 0) cycles = multiprocessors * mhz / 1000;
  constexpr int kOldestKnown = 6;
  if (device->major >= kOldestKnown) operations_a_cycle = throughputs(device->major, device->minor);
}

}  // namespace cuwhy::explain::advice
