// `PathRows`: the values of frames, which statistics take once for each frame.
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/frames.hpp"

namespace datafs::detail {

void PathRows::find_values_of_frames() {
  if (!plan_.reduces && !per_run_ && !plan_.aligned && !plan_.is_drawn) return;
  for (const Pinned& value : values_) {
    if (!is_per_frame(value) || (!frames_of(value).empty() && !has(frames_of(value)))) continue;
    per_frame_.push_back(value.name);
    frames_ = frames_of(value);
  }
  if (per_frame_.empty()) return;
  const auto is_of_atoms = [&](const std::string& name) {
    const auto found = positions_.find(name);
    if (found == positions_.end() || name == frames_ || is_among(per_frame_, name)) return false;
    return !values_[found->second].outline().shape.empty() ||
           std::ranges::count(steps_, found->second, &Step::result) != 0;
  };
  for (const Step& step : steps_) {
    const Names inputs = step.formula.columns(step.formula.last());
    const bool is_of_frames = !inputs.empty() && std::ranges::none_of(inputs, is_of_atoms);
    std::erase(per_frame_, values_[step.result].name);
    if (is_of_frames) per_frame_.push_back(values_[step.result].name);
  }
  if (!per_run_ && (plan_.is_drawn || !plan_.reduces)) {
    for (const std::string& name : std::exchange(per_frame_, {})) {
      needs_whole_frames_ = needs_whole_frames_ || (plan_.marks_steps && is_among(plan_.keys, name));
      if (calculated_.contains(name)) marked_per_frame_.push_back(name);
    }
    return;
  }

  // Keys, and what a later expression takes together with the atoms, are needed in every row.
  Names whole = union_of({weight_, condition_name}, plan_.expressions.empty() ? plan_.keys : Names());
  for (const Names* keys : {&plan_.by, &plan_.over, &query_.runs, &query_.index}) whole = union_of(whole, *keys);
  std::vector<Formula> later = per_run_ ? per_run_->formulas() : std::vector<Formula>();
  for (const std::string& expression : per_run_ ? Names() : plan_.expressions)
    later.push_back(parse_formula(expression, [this](const std::string& name) { return has(name); }));
  for (const Formula& formula : later) {
    const Names inputs = formula.columns(formula.last());
    if (std::ranges::any_of(inputs, is_of_atoms)) whole = union_of(whole, inputs);
  }
  std::erase_if(per_frame_,
                [&](const std::string& name) { return is_among(whole, name) || conventional_role(name) == Role::run; });
  if (per_frame_.empty()) frames_.clear();
}

Table PathRows::with_frames_counted_once(const Table& table) const {
  if (per_frame_.empty() && marked_per_frame_.empty()) return table;
  const Names keys = union_of(union_of(plan_.by, plan_.over), union_of(runs_, {frames_}));
  std::vector<Pinned> columns;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    Pinned& column = columns.emplace_back(table.source(c));
    if (table.is_constant(c)) continue;
    if (is_among(marked_per_frame_, column.name)) {
      Meta meta = column.meta();
      meta.set(per_frame_key, frames_);
      column.set_meta(std::move(meta));
    }
    column.array = is_among(per_frame_, column.name) ? once_per_frame(table, column.name, keys) : table.column(c);
    column.source = nullptr;
  }
  return Table::of_values(std::move(columns));
}

}  // namespace datafs::detail
