#include "standin/script.h"

#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace standin {
namespace {

std::map<std::string, Verbs::Action>& known_verbs() {
  static auto* const verbs = new std::map<std::string, Verbs::Action>;  // steps also run in exit handlers
  return *verbs;
}

Step parse_step(const std::string& word) {
  Step step;
  std::istringstream parts(word);
  for (std::string part; std::getline(parts, part, ',');) {
    const size_t equals = part.find('=');
    const std::string key = part.substr(0, equals);
    const std::string value = equals != std::string::npos ? part.substr(equals + 1) : "";
    if (step.verb.empty()) {
      step.verb = key;
      step.subject = value;
    } else {
      step.options[key] = value;
    }
  }
  return step;
}

}  // namespace

Verbs::Verbs(std::initializer_list<std::pair<const std::string, Action>> actions) { known_verbs().insert(actions); }

void require(bool condition, const std::string& otherwise) {
  if (condition) return;
  std::fprintf(stderr, "stand-in program: %s\n", otherwise.c_str());
  std::exit(70);
}

void run_steps(const std::vector<std::string>& words) {
  for (size_t at = 0; at < words.size();) {
    Step step = parse_step(words[at++]);
    if (at < words.size() && words[at] == "{") {
      for (int depth = 1; ++at < words.size(); step.block.push_back(words[at])) {
        depth += words[at] == "{" ? 1 : words[at] == "}" ? -1 : 0;
        if (depth == 0) break;
      }
      ++at;
    }
    require(known_verbs().contains(step.verb), "there is no step " + step.verb);
    const Verbs::Action action = known_verbs().at(step.verb);
    for (int64_t left = step.number("n", 1); left > 0; --left) action(step);
  }
}

}  // namespace standin

void standin_run(const char* script) {
  std::istringstream words(script);
  standin::run_steps({std::istream_iterator<std::string>(words), {}});
}
