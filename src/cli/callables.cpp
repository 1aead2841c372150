// What `cuwhy.compare` asks of the engine. It is no command for users, and changes with the Python package.
//
//   parts                          prints investigate::parts_for_callables()
//   settled                        prints 1 or 0, for the facts on its standard input
//   explain FOLDER PACKAGE         writes their report into FOLDER, as report.json, report.txt and report.html
#include "investigate/callables.h"

#include "base/error.h"
#include "cli/command.h"
#include "report/html/html.h"
#include "report/render.h"

namespace cuwhy::cli {

int serve_callables(const std::vector<std::string>& words) {
  const std::string job = words.empty() ? "" : words[0];
  std::string answer;
  if (job == "parts") {
    answer = investigate::parts_for_callables();
  } else if (job == "settled") {
    answer = investigate::callables_settled(InputFile("-").bytes()) ? "1" : "0";
  } else if (job == "explain" && words.size() == 3) {
    const fs::path folder = words[1];
    const model::Report report = investigate::explain_callables(InputFile("-").bytes(), folder, words[2]);
    write_file(folder / "report.json", report::to_json(report));
    write_file(folder / "report.txt", report::to_terminal(report, {}));
    write_file(folder / "report.html", report::to_html(report));
  } else {
    fail("{} is for cuwhy's Python package. Call cuwhy.compare", kCallablesOption);
  }
  std::fwrite(answer.data(), 1, answer.size(), stdout);
  return 0;
}

}  // namespace cuwhy::cli
