// Makes the recordings that no real program gives conveniently.
//   make_recording marked IN OUT TEXT
//     IN, with TEXT in every name, path and command that a user controls.
//   make_recording large OUT LAUNCHES KERNELS DETAIL_LAUNCHES
//     So many a run, with random times and long names, which compress badly.
#include <fmt/core.h>

#include <cstdio>
#include <random>

#include "model/names.h"
#include "store/recording_file.h"

namespace {

using namespace cuwhy;

void mark(model::Recording& recording, const std::string& text) {
  const auto rename = [&](std::string& symbol) {
    if (!symbol.empty()) symbol = model::base_name(model::demangle(symbol)) + text;
  };
  for (model::Experiment& experiment : recording.experiments) {
    for (std::string& symbol : experiment.symbols) rename(symbol);
  }
  for (model::Side& side : recording.sides) {
    side.command = "/private/command " + text;
    rename(side.marker);
    for (model::KernelCode& code : side.code) {
      rename(code.symbol);
      code.options = "-I/private/include " + text;
    }
    for (model::Listing& listing : side.listings) {
      for (std::string& file : listing.files) file = "/private/" + text + "private.cu";
    }
    for (model::Run& run : side.runs) {
      for (model::OpType& type : run.op_types) rename(type.symbol);
      for (model::Site& site : run.sites) rename(site.kernel);
      for (model::Device& device : run.devices) device.name += text;
      for (model::Frame& frame : run.frames) {
        if (frame.origin == model::Origin::program)
          frame = {frame.function + text, "/private/" + text + "private.cpp", 7};
      }
      run.ranges[text] = {1, 1000};
    }
  }
}

std::vector<model::OpType> long_named_kernels(size_t count) {
  std::mt19937 random(1);
  std::vector<model::OpType> types(count);
  for (size_t i = 0; i < count; ++i) {
    std::string arguments;
    for (int n = 0; n < 20; ++n) arguments += fmt::format("{}ops::Tile<{}>", n > 0 ? ", " : "", random() % 4096);
    types[i] = {.symbol = fmt::format("void kernel_{}<{}>(float*)", i, arguments),
                .shape = {.grid = {132, 1, 1}, .block = {256, 1, 1}, .cluster = {}, .registers = 32}};
  }
  return types;
}

// Kernel 0 takes a tenth of the launches, and `slowdown` times as long as the others.
model::Run large_run(model::Pass pass, size_t launches, size_t kernels, int slowdown) {
  std::mt19937 random(slowdown);
  model::Run run{.pass = pass, .processes = 1, .op_types = long_named_kernels(kernels)};
  if (pass == model::Pass::detail) run.sites = {{.api = "cudaLaunchKernel"}};
  model::Ns now = 10'000;
  for (uint32_t i = 0; i < launches; ++i) {
    const uint32_t type = i < kernels ? i : i % 10 == 0 ? 0 : random() % kernels;
    const model::Ns end = now + (4000 + random() % 4000) * (type == 0 ? slowdown : 1);
    run.ops.push_back({now, end, 0, type, i % 4, pass == model::Pass::detail ? i : model::kNone});
    if (pass == model::Pass::detail) run.calls.push_back({now - 3000, now - static_cast<model::Ns>(random() % 1000)});
    now = end + random() % 1000;
  }
  run.span = run.process_time = now;
  run.windows = {{0, now}};
  return run;
}

model::Recording large_recording(size_t launches, size_t kernels, size_t detail_launches) {
  model::Recording recording{.paired = true};
  for (const int slowdown : {1, 4}) {
    model::Side& side = recording.sides.emplace_back(model::Side{.command = "simulated"});
    for (const model::Pass pass : {model::Pass::timeline, model::Pass::detail})
      side.runs.push_back(large_run(pass, pass == model::Pass::detail ? detail_launches : launches, kernels, slowdown));
    for (int i = 0; i < 5; ++i) {
      const model::Ns span = side.runs[0].span * (1 + 0.001 * i / slowdown);
      side.runs.push_back({.span = span, .process_time = span, .windows = {{0, span}}, .processes = 1});
    }
  }
  return recording;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.at(0) == "marked") {
    model::Recording recording = store::load_recording(read_file(arguments.at(1)), arguments[1]);
    mark(recording, arguments.at(3));
    store::save_recording(recording, arguments[2]);
  } else {
    const auto number = [&](size_t index) { return std::stoul(arguments.at(index)); };
    store::save_recording(large_recording(number(2), number(3), number(4)), arguments.at(1));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_recording: %s\n", error.what());
  return 2;
}
