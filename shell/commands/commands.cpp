#include "shell/commands/commands.hpp"

#include <algorithm>

#include "datafs/formats/module.hpp"
#include "shell/browse/module.hpp"

namespace datafs::shell {
namespace {

using Group = QueryOption::Group;

int run_browse(const Call& call) { return DATAFS_MODULE(browse)(call); }

// Adds those of the library's table.
std::vector<Option> with_groups(std::vector<Option> options, const std::vector<Group>& groups) {
  for (const Group group : groups) {
    for (const QueryOption& option : query_options()) {
      const std::string letter = option.name.size() == 1 ? '-' + option.name + ',' : "";
      if (option.group == group) options.push_back({letter + "--" + option.name, option.placeholder, option.help});
    }
  }
  return options;
}

std::vector<Option> with_printing_options(std::vector<Option> options) {
  const bool has_f = std::ranges::any_of(options, [](const Option& option) { return option.names.starts_with("-f,"); });
  options.push_back({"-o,--output", "FILE", "Write the table there, as its extension says"});
  options.push_back({has_f ? "--force" : "-f,--force", "", "Replace what is there"});
  options.push_back({"--format", "FORMAT", "tsv, csv, json, emer, markdown or latex"});
  options.push_back({"--notation", "HOW", "Of errors in Markdown and LaTeX: parentheses or plus-minus"});
  options.push_back({"--full", "", "In a terminal, Markdown or LaTeX, all digits and all columns"});
  return options;
}

std::vector<Option> with_table_options(std::vector<Option> options) {
  return with_printing_options(with_groups(std::move(options), {Group::table}));
}

}  // namespace

const std::vector<Option>& reading_options() {
  static const std::vector<Option> options = with_groups({}, {Group::reading});
  return options;
}

const std::vector<Command>& commands() {
  const Option force = {"-f,--force", "", "Replace what is there"};
  const Option compress = {"--compress", "", "Deflate the members of a zip"};
  const Option lines = {"-n,--lines", "N", "How many rows (10)"};
  static const std::vector<Command> table = {
      {"ls",
       "[PATH...]",
       "List names, in insertion order",
       "ls -l run.zip/log/train/epoch",
       {{"-l,--long", "", "With type and shape"}, {"-R,--recursive", "", "And all below"}},
       run_ls},
      {"tree",
       "[PATH...]",
       "Draw the tree, with types and shapes",
       "tree run.zip --depth 3",
       {{"-L,--depth", "N", "Only so many levels"}},
       run_tree},
      {"find",
       "[PATH...]",
       "Find nodes by name, type and metadata",
       "find runs --name 'sse*' --type float32 --meta unit=mV",
       {{"--name", "GLOB", "Its own name"},
        {"--type", "TYPE", "directory, value, file, or an element type such as float32"},
        {"--meta", "KEY[=VALUE]", "It has this metadata; may be repeated"}},
       run_find},
      {"cat", "PATH...", "Print the table; several paths are stacked",
       "cat run.zip/log/train/epoch --where 'run == 0' --columns epoch,sse", with_table_options({}), run_cat},
      {"head", "PATH...", "Print the first rows of the table", "head -n 3 trials.csv --sort -sse",
       with_table_options({lines}), run_head},
      {"tail", "PATH...", "Print the last rows of the table", "tail run.zip/log/train/epoch",
       with_table_options({lines,
                           {"-f,--follow", "", "Go on printing rows as a running job adds them"},
                           {"--until-end", "", "With -f, stop when the job does; fail unless it finished"},
                           {"--each", "", "The last rows of each path"}}),
       run_tail},
      {"stats", "PATH...", "Summarise columns, or groups of rows",
       "stats 'runs/*.zip/log/train/epoch' --by epoch --columns sse/mean --stat mean,sem,count",
       with_table_options(with_groups({}, {Group::stats, Group::grouping})), run_stats},
      {"acf", "PATH...", "The autocorrelation function of each column, averaged over runs",
       "acf 'runs/*.zip/log/sweep' --columns E --burn-in auto -o acf.svg",
       with_table_options({{"--by", "A,B", "A curve for each group; `source` is the path"},
                           {"--lags", "N", "The greatest lag; by default about five times tau"}}),
       run_acf},
      {"corr", "PATH...", "Correlate the numeric columns", "corr trials.csv --columns sse,rt,lrate",
       with_table_options({{"--method", "NAME", "pearson (default) or spearman"}}), run_corr},
      {"fit", "[PATH...]", "Fit a model by least squares; without PATH, to what is piped in",
       "fit chi.csv --model 'chi = a*L^g' --start a=1,g=2",
       with_table_options(with_groups({{"--by", "A,B", "A fit for each group"}}, {Group::fit})), run_fit},
      {"rank", "PATH...", "Order a sweep's rows by objectives, under constraints",
       "rank sweep.csv --max throughput:2 --min latency --require 'memory <= 4000' --top 3",
       with_table_options({{"--max", "A[:WEIGHT]", "More of it is better; may be repeated"},
                           {"--min", "A[:WEIGHT]", "Less of it is better"},
                           {"--objective", "A[:WEIGHT]", "As its metadata `better` says; by default all that have it"},
                           {"--require", "EXPR", "Rows that fail it come last; may be repeated"},
                           {"--top", "N", "Only so many rows, of each group"},
                           {"--by", "A,B", "The best row of each group"},
                           {"--pareto", "", "Only the passing rows that no other beats outright"}}),
       run_rank},
      {"compare", "PATH...", "Say which setting is better, by how much, and how surely",
       "compare 'runs/*.zip/log/step' --per-run 'best=max(acc)' --by opt --baseline 'opt == \"sgd\"'",
       with_table_options(with_groups({{"--by", "A,B", "The keys of the groups; by default the parameters that differ"},
                                       {"--weight", "EXPR", "Weigh the rows within each run"}},
                                      {Group::compare})),
       run_compare},
      {"trace",
       "FILE...",
       "Summarise the request traces of Triton Inference Server",
       "trace trace.json -o trace.zip",
       {{"-t,--timeline", "", "Also each request's timestamps"},
        {"-o,--output", "FILE", "Keep a row for each request and, in a zip, the tensors"},
        {"--with-wait", "", "Count the server's idle wait for a gRPC request as part of it"},
        force},
       run_trace,
       false},
      {"plot", "PATH...", "Draw the table, in the terminal or as SVG",
       "plot 'fast/*.zip/log/test/epoch' 'slow/*.zip/log/test/epoch' --mean --columns sse -o sse.svg",
       with_groups({{"-o,--output", "FILE", "Write SVG, or as CSV or TSV the numbers that are drawn"},
                    {"-f,--force", "", "Replace a file that plot did not write"},
                    {"--width", "N", "In pixels, or characters"},
                    {"--height", "N", "Of each panel's frame"}},
                   {Group::plot, Group::fit, Group::grouping, Group::table}),
       run_plot},
      {"browse",
       "PATH",
       "Serve a page of tables and plots to your own browser",
       "browse runs",
       {{"--port", "N", "Of 127.0.0.1; by default any that is free"}},
       run_browse},
      {"cp",
       "SRC... DST",
       "Copy anything to anything; DST/ is copied into",
       "cp run.zip/log/train/epoch epoch.csv",
       {force,
        compress,
        {"--columns", "A,B", "Only these columns of each table"},
        {"--where", "EXPR", "Only the rows for which it is true"}},
       run_cp},
      {"merge",
       "SRC... DST",
       "Stack each table of several runs, with a column `source`",
       "merge 'runs/*.zip' all.zip",
       {force, compress},
       run_merge},
      {"diff",
       "A B",
       "Compare structure, metadata and values",
       "diff old.zip new.zip --rtol 1e-6",
       {{"--atol", "X", "Absolute tolerance"},
        {"--rtol", "X", "Relative tolerance"},
        {"--values", "", "Ignore types, order and metadata"}},
       run_diff},
      {"status", "PATH...", "Say which jobs are running, and how the others ended", "status 'runs/*.zip'",
       with_printing_options({}), run_job_status, false},
      {"runs", "FOLDER", "List a folder's runs, with state, parameters and last values",
       "runs runs --where 'lrate > 0.1' --sort sse/mean",
       with_printing_options(
           {{"--table", "PATH", "The table within each run whose last values are shown"},
            {"--with", "NAME", "Where each run's parameters are, if not in params or the like"},
            {"--per-run", "NAME=EXPR", "Add a value of each run, such as best=max(acc); may be repeated"},
            {"--burn-in", "auto|N", "For those values, drop each run's first rows"},
            {"--weight", "EXPR", "For those values, weigh the rows"},
            {"--runs", "A,B", "For those values, the columns that tell runs apart"},
            {"--index", "A,B", "For those values, the columns that count the rows"},
            {"--columns", "A,B", "Only these"},
            {"--where", "EXPR", "Only the runs for which it is true"},
            {"--sort", "A,-B", "Sort the result; a minus reverses"}}),
       run_runs},
      {"check",
       "PATH...",
       "Verify every checksum, and name what is damaged",
       "check run.zip --repair saved.zip",
       {{"--repair", "FILE", "Write what can be read to a new file"},
        {"--fold", "", "Close a killed run, so that numpy sees its values"}},
       run_check},
      {"mv", "SRC... DST", "Rename or move within an archive", "mv run.zip/log/tset run.zip/log/test", {force}, run_mv},
      {"rm",
       "PATH...",
       "Remove from an archive",
       "rm -r run.zip/log/train/trial",
       {{"-r,--recursive", "", "Also directories, with all in them"}},
       run_rm},
      {"mkdir",
       "PATH...",
       "Make a directory, and its parents, in an archive",
       "mkdir run.zip/notes",
       {{"-p,--parents", "", "No error if it exists"}},
       run_mkdir},
      {"set",
       "PATH VALUE...",
       "Set a value in an archive; several make a series",
       "set run.zip/params/lrate 0.04",
       {{"--type", "TYPE", "The element type of a new value"}},
       run_set},
      {"meta",
       "PATH [KEY[=VALUE]...]",
       "Show metadata, or set it in an archive",
       "meta run.zip/log/train/trial/v unit=mV hidden=true",
       {{"--remove", "A,B", "Remove these keys"}},
       run_meta},
      {"mount",
       "SRC DIR",
       "Show a snapshot or any data file as a folder",
       "mount run.zip view",
       {{"--write", "", "Allow changes, and save them to the archive"},
        {"--list-forms", "", "List .tsv, .zip and the other forms too"},
        {"--no-xattrs", "", "No extended attributes, which makes `ls -l` quicker"},
        {"--allow-other", "", "Let other users in"},
        {"--foreground", "", "Stay until it is unmounted"}},
       run_mount},
      {"unmount",
       "DIR",
       "End a mount",
       "unmount view",
       {{"-f,--force", "", "Even if it is in use"}},
       run_unmount,
       false},
      {"shell",
       "[PATH]",
       "Run these commands with cd, history and completion",
       "shell run.zip",
       {{"--script", "FILE", "Run the commands in a file, up to the first error"}},
       run_shell,
       false},
  };
  return table;
}

}  // namespace datafs::shell
