#pragma once

// Which arrays of two stretches stand for each other, and which of their words the rest of the program reads.

#include "replay/stretch/inputs.h"
#include "replay/stretch/words.h"

namespace cuwhy::replay {

struct PairedOutput {
  std::array<Span, 2> spans;
  std::array<std::string, 2> values;  // as the program had them
  std::array<Mask, 2> written;        // by each stretch
  Mask counted;                       // written by either, and not known to go unread
  std::vector<Float> types;
  std::string name, reader;
  bool certain = true, healed = false, identical = false;
  bool read_in_part = false;  // a later launch may read the rest, as after a ReLU in place
};

class OutputPairer {
 public:
  OutputPairer(const std::array<Series*, 2>& sides, const AddressSpace& space) : sides_(sides), space_(space) {}

  // By the unchanged launches that follow: the same argument of the same launch means the same array.
  void pair_by_readers();
  // What is left: by the input that it replaces, by its contents, or as the only one on each side.
  void pair_the_rest(const SharedInputs& inputs);

  std::vector<PairedOutput> outputs;
  std::array<std::vector<GivenArray>, 2> untouched;  // that only the other side's stretch writes
  std::array<uint32_t, 2> uncompared{};

 private:
  using Readers = std::array<const wire::Capsule*, 2>;

  void pair_arguments(const Readers& readers);
  void follow_one_side(size_t side, const wire::Capsule& reader);
  PairedOutput output_at(const std::array<Span, 2>& spans, const Readers& readers) const;
  bool drop_unread(PairedOutput& output, const Readers& readers) const;
  double error_after(const Readers& readers) const;
  void settle(size_t side, Span span);
  void add_unread(const std::array<Span, 2>& spans, bool certain);

  std::array<Series*, 2> sides_;
  const AddressSpace& space_;
};

}  // namespace cuwhy::replay
