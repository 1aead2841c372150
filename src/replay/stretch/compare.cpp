// Compares what two stretches leave for the rest of the program. Where that differs, it replays them: on the same
// input, on input that is moved by one last place, and with all poisoned that only one side is given.

#include "replay/stretch/compare.h"

#include <cstdio>

#include "base/bytes.h"
#include "replay/stretch/outputs.h"
#include "wire/cubin_symbols.h"

namespace cuwhy::replay {
namespace {

using nlohmann::json;

// By the constants of Philox, Threefry and XORWOW, which stand in the instructions as they are.
bool draws_random_numbers(const wire::Capsule& launch) {
  constexpr std::array<uint32_t, 4> kConstants{0xd2511f53, 0xcd9e8d57, 0x1bd11bda, 362437};
  const std::string_view code = launch.cubin.empty() ? "" : wire::instructions_of(launch.cubin, launch.symbol);
  for (size_t at = 0; at + kWordBytes <= code.size(); at += kWordBytes) {
    if (std::ranges::count(kConstants, load<uint32_t>(code, at)) > 0) return true;
  }
  return false;
}

bool has_scalars(const wire::Capsule& launch) {
  std::string arguments = launch.arguments;
  for (const wire::Slot& slot : wire::pointer_slots(launch))
    arguments.replace(slot.offset, sizeof(uint64_t), sizeof(uint64_t), 0);
  return !launch.cubin.empty() && arguments.find_first_not_of('\0') != std::string::npos;
}

Edit both_edits(const Edit& first, const Edit& second) {
  return [=](uint64_t address, std::span<char> bytes) {
    if (first) first(address, bytes);
    second(address, bytes);
  };
}

class StretchComparer {
 public:
  StretchComparer(const std::array<Series*, 2>& sides, const AddressSpace& space)
      : sides_(sides), space_(space), pairer_(sides, space) {}

  void compare() {
    pairer_.pair_by_readers();
    std::array<std::vector<GivenArray>, 2> given = pairer_.untouched;
    for (const size_t side : {0, 1}) {
      for (const Span& array : sides_[side]->given()) given[side].push_back({array});
    }
    const SharedInputs inputs({sides_[0], sides_[1]}, given);
    pairer_.pair_the_rest(inputs);
    describe(inputs);
    if (!std::ranges::all_of(pairer_.outputs, &PairedOutput::identical)) {
      for (const size_t side : {1, 0}) measure_floors(side, inputs);
      print();
      for (const size_t side : {1, 0}) poison(side, inputs);
    }
    print();
  }

 private:
  using Values = std::vector<std::string>;  // of one side, like the outputs

  void print() const {
    std::puts(outcome_.dump(-1, ' ', false, json::error_handler_t::replace).c_str());
    std::fflush(stdout);
  }

  void describe(const SharedInputs& inputs) {
    outcome_ = {{"outputs", json::array()},
                {"uncompared", pairer_.uncompared},
                {"shares_input", std::ranges::any_of(inputs.matches(), &SharedInputs::Match::varied)},
                {"alike_inputs", inputs.alike()},
                {"reads_only_shared", {false, false}}};
    std::vector<Float> types = inputs.types();
    for (PairedOutput& output : pairer_.outputs) {
      const auto is_blank = [](const std::string& values) {
        return values.find_first_not_of('\0') == std::string::npos;
      };
      outcome_["outputs"].push_back({{"difference", between_sides(output, output.values[1])},
                                     {"reader", output.reader},
                                     {"certain", output.certain},
                                     {"healed", output.healed},
                                     {"blank", std::ranges::all_of(output.values, is_blank)}});
      output.identical = outcome_["outputs"].back()["difference"]["differing"] == 0;
      types.push_back(output.types[0]);
    }
    for (const Series* series : sides_) {
      for (const wire::Capsule* launch : series->stretch) {
        if (draws_random_numbers(*launch)) outcome_["random"] = true;
        if (has_scalars(*launch)) outcome_["with_scalars"].push_back(launch->symbol);
      }
    }
    for (const Float type : std::set(types.begin(), types.end())) {
      if (type != Float::none) outcome_["types"].push_back(kFloatNames.at(index_of(type)));
    }
  }

  static json between_sides(const PairedOutput& output, std::string_view second) {
    json difference = difference_in(output.values[0], second, output.counted, output.types);
    if (difference.is_null()) difference = {{"written", std::ranges::count(output.counted, 1)}, {"differing", 0}};
    const Mask differing = combined(differing_words(output.values[0], second), output.counted, std::logical_and());
    for (const size_t side : {0, 1})
      difference["left"][side] = std::ranges::count(combined(differing, output.written[side], std::greater()), 1);
    difference["name"] = output.name;
    return difference;
  }

  Values run(size_t side, Playback& playback, const Edit& edit) const {
    playback.run(edit);
    Values values;
    for (const PairedOutput& output : pairer_.outputs)
      values.push_back(output.identical
                           ? ""
                           : overlaid(output.values[side], playback.read(output.spans[side]), output.written[side]));
    return values;
  }

  json moved(size_t index, std::string_view reference, std::string_view other) const {
    const PairedOutput& output = pairer_.outputs[index];
    return output.identical ? json() : difference_in(reference, other, output.counted, output.types);
  }

  // But for the order of atomics, which `noise` shows.
  bool holds(size_t side, const Values& reference, const Values& other) const {
    constexpr std::array kLeastNoise{2e-3, 5e-4, 2e-5, 1e-12, 0.0};
    constexpr double kBeyondNoise = 4;
    for (size_t i = 0; i < reference.size(); ++i) {
      const double allowed =
          std::max(kBeyondNoise * noise_[side][i], kLeastNoise.at(index_of(pairer_.outputs[i].types[0])));
      if (size_of(moved(i, reference[i], other[i])) > allowed) return false;
    }
    return true;
  }

  // The outputs' own types, and those narrower ones that the code may use, if they could explain the error.
  std::set<Float> levels() const {
    constexpr double kFarBelowALastPlace = 100;
    std::set<Float> found;
    for (size_t i = 0; i < pairer_.outputs.size(); ++i) {
      const double error =
          size_of(outcome_["outputs"][i]["difference"].value("differing", 0) != 0 ? outcome_["outputs"][i]["difference"]
                                                                                  : json());
      if (error == 0) continue;
      const Float own = std::min(pairer_.outputs[i].types[0], Float::f64);
      // It may be f16 that only looks like bf16. An operator's word on that comes later.
      found.insert(own == Float::bf16 ? Float::f16 : own);
      for (const Float level : {Float::bf16, Float::f16, Float::f32}) {
        if (level <= own && error * kFarBelowALastPlace > std::ldexp(1, -kMantissaBits.at(index_of(level))))
          found.insert(level);
      }
    }
    return found;
  }

  void measure_floors(size_t side, const SharedInputs& inputs) {
    if (sides_[side]->stretch.empty()) return;
    Playback playback(space_, *sides_[side], sides_[side]->stretch);
    const auto floors_with = [&](const Edit& edit) {
      const Values other = run(side, playback, edit);
      std::vector<json> floors(other.size());
      for (size_t i = 0; i < other.size(); ++i) floors[i] = moved(i, plain_[side][i], other[i]);
      return floors;
    };
    const auto add_floors = [&](const std::vector<json>& floors, std::string_view level) {
      for (size_t i = 0; i < floors.size(); ++i) {
        json floor = floors[i];
        if (level.empty()) noise_[side].push_back(size_of(floor));
        if (floor.is_null()) continue;
        floor["nudged_as"] = level;
        outcome_["outputs"][i]["floors"].push_back(std::move(floor));
      }
    };
    plain_[side] = run(side, playback, {});
    add_floors(floors_with({}), "");
    Values recorded;
    for (const PairedOutput& output : pairer_.outputs) recorded.push_back(output.values[side]);
    if (!holds(side, recorded, plain_[side])) outcome_["faithful"] = false;
    if (side == 1 && inputs.equaliser()) {
      plain_[1] = run(side, playback, inputs.equaliser());
      for (size_t i = 0; i < recorded.size(); ++i) {
        if (!pairer_.outputs[i].identical)
          outcome_["outputs"][i]["difference"] = between_sides(pairer_.outputs[i], plain_[1][i]);
      }
    }
    std::map<Float, std::vector<json>> by_level;
    for (const Float level : levels()) {
      const auto [floors, fresh] = by_level.try_emplace(inputs.effective(side, level));
      if (fresh)
        floors->second = floors_with(both_edits(side == 1 ? inputs.equaliser() : Edit(), inputs.nudger(side, level)));
      add_floors(floors->second, kFloatNames.at(index_of(level)));
    }
  }

  // Poisoned indices may fault, which ends the process.
  void poison(size_t side, const SharedInputs& inputs) {
    bool unmoved = inputs.variables_agree();
    if (unmoved && !sides_[side]->stretch.empty()) {
      Playback playback(space_, *sides_[side], sides_[side]->stretch);
      const Edit edit = both_edits(side == 1 ? inputs.equaliser() : Edit(), inputs.poison(side, playback));
      unmoved = holds(side, plain_[side], run(side, playback, edit));
    }
    // What the reader takes as it is must be the other side's input too.
    for (const GivenArray& array : pairer_.untouched[side]) {
      unmoved &= std::ranges::any_of(inputs.matches(), [&](const SharedInputs::Match& match) {
        return match.addresses[side] == array.span.address && match.size >= array.span.size;
      });
    }
    outcome_["reads_only_shared"][side] = unmoved;
    print();
  }

  std::array<Series*, 2> sides_;
  const AddressSpace& space_;
  OutputPairer pairer_;
  json outcome_;
  std::array<Values, 2> plain_;
  std::array<std::vector<double>, 2> noise_;
};

}  // namespace

void compare_stretches(const std::string& first_stem, const std::string& second_stem) {
  Series first(first_stem), second(second_stem);
  std::vector<const wire::Capsule*> capsules;
  uint64_t stack_bytes = 0;
  for (const auto* list : {&first.stretch, &first.readers, &second.stretch, &second.readers}) {
    for (const wire::Capsule* capsule : *list)
      stack_bytes = std::max(stack_bytes, capsules.emplace_back(capsule)->stack_bytes);
  }
  if (capsules.empty()) fail("none of its launches was saved");
  open_gpu(capsules[0]->device_uuid, stack_bytes);
  const AddressSpace space(capsules);
  first.unpack();
  second.unpack();
  StretchComparer({&first, &second}, space).compare();
}

}  // namespace cuwhy::replay
