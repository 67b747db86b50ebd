#include "datafs/query/runs.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

int run_job_status(const Call& call) {
  const auto format = format_of(call);
  print_table(query_status(call.files(), call.paths(), show_progress), format, call.has("full"));
  return done;
}

int run_runs(const Call& call) {
  RunsOptions options{.with = call.list("with"), .progress = show_progress};
  if (call.has("table")) options.table = call.value("table");
  const auto format = format_of(call);
  const Query query = query_of(call, {});
  const Runs runs = RunsReader(call.path(call.operands.front()), options).read(call.files());
  Query of_values = query;
  of_values.where.clear();
  print_table(runs_view(with_values_per_run(call.files(), runs, of_values).table, query), format, call.has("full"));
  for (const std::string& line : describe_problems(runs)) call.files().warn(line);
  return done;
}

}  // namespace datafs::shell
