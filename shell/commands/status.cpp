#include "datafs/query/runs.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

int run_job_status(const Call& call) {
  return print_made(call, [&](const Query& query) { return query_status(call.files(), query.paths, query.progress); });
}

int run_runs(const Call& call) {
  RunsOptions options{.with = call.list("with"), .progress = show_progress};
  if (call.has("table")) options.table = call.value("table");
  const Query query = query_of(call, {});
  const Runs runs = RunsReader(call.path(call.operands.front()), options).read(call.files());
  Query of_values = query;
  of_values.where.clear();
  print_made(call, runs.paths,
             [&] { return runs_view(with_values_per_run(call.files(), runs, of_values).table, query); });
  for (const std::string& line : describe_problems(runs)) call.files().warn(line);
  return done;
}

}  // namespace datafs::shell
