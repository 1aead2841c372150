#pragma once

// Which changes to make in the running program, and what their times prove.

#include <span>

#include "explain/analysis.h"

namespace cuwhy::explain {

// The change that takes this cause away and cannot alter the results, if there is one.
std::optional<model::Change> change_for(model::Cause cause);

// Whether nearly all of a side's waiting is for results that the host reads back. No start need then be spent on it.
bool waits_read_back(const SideView& side);
model::Statement needed_fact();

struct Trialled {
  std::optional<stats::Ratio> ratio;  // changed over plain; none unless the change was made, timed and harmless
  double gain = 0;                    // in the unit of its times
  model::Statements facts;
  std::vector<model::ReplayRow> rows;
};
Trialled judge_intervention(const model::Recording& recording, const model::Intervention& intervention);

// How much of the way to the other side's time a change of variables went.
std::optional<double> part_recovered(const model::Intervention& intervention);
constexpr double kVariablesCarry = 0.7, kVariablesCleared = 0.2;

// The fewest variables that were found to carry the change, or null.
const model::Intervention* carrying_variables(const model::Recording& recording);
bool is_cleared_variable(const model::Recording& recording, const std::string& name);

// Each has only its change, its side and its subjects. Variables stand likeliest first.
std::vector<model::Intervention> wanted_interventions(const model::Recording& recording);

// Gives findings the experiments that were made for them, and makes them `proven` where the time followed.
void prove_in_program(const Analysis& analysis, const Timing& timing, std::span<model::Finding> findings);

}  // namespace cuwhy::explain
