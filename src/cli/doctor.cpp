#include "investigate/doctor.h"

#include <memory>

#include "cli/command.h"
#include "cli/output.h"

namespace cuwhy::cli {

Action define_doctor(CLI::App& options, const Trailing& /*trailing*/) {
  const auto output = std::make_shared<Output>();
  output->add_options(options, false);
  return [output] {
    output->check();
    output->write(investigate::examine_machine());
    return 0;
  };
}

}  // namespace cuwhy::cli
