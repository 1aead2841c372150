#include "cli/focusing.h"

#include "base/error.h"

namespace cuwhy::cli {

void add_kernel_options(CLI::App& options, explain::Focus& focus) {
  options
      .add_option_function<std::string>(
          "--kernel", [&focus](const std::string& text) { focus.kernel = Pattern(text); },
          "List only the kernels whose name or symbol matches, with their loops")
      ->type_name("REGEX");
  options.add_flag("--sass", focus.sass, "Show machine code: an aligned diff, or a binary's listing");
}

void add_pair_option(CLI::App& options, explain::Focus& focus) {
  const auto add = [&focus](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const size_t sign = pair.find('=');
      if (sign == 0 || sign == std::string::npos || sign + 1 == pair.size())
        fail("--pair {} is not of the form OLD=NEW", pair);
      focus.pairs.push_back({pair.substr(0, sign), pair.substr(sign + 1)});
    }
  };
  options.add_option_function<std::vector<std::string>>("--pair", add, "Match two kernels by hand; may be repeated")
      ->type_name("OLD=NEW")
      ->allow_extra_args(false);
}

void add_arch_option(CLI::App& options, explain::Focus& focus) {
  const auto set = [&focus](const std::string& text) {
    const std::string number = text.substr(text.starts_with("sm_") ? 3 : text.starts_with("compute_") ? 8 : 0);
    if (number.empty() || number[0] < '1' || number[0] > '9' ||
        number.find_first_not_of("0123456789af") != std::string::npos) {
      fail("--arch {} is no architecture. Write one such as sm_90", text);
    }
    focus.arch = "sm_" + number;
  };
  options.add_option_function<std::string>("--arch", set, "For binaries: only this architecture")->type_name("sm_NN");
}

}  // namespace cuwhy::cli
