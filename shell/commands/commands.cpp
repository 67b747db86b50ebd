#include "shell/commands/commands.hpp"

namespace datafs::shell {
namespace {

std::vector<Option> with_query_options(std::vector<Option> options) {
  options.insert(options.end(),
                 {
                     {"--columns", "A,B", "Only these: names, directories of columns, or globs"},
                     {"--with", "NAME", "Add each run's scalars from this directory, table or JSON file"},
                     {"--from-path", "PATTERN", "Add columns from each path's text, as by T{T}_s{seed}"},
                     {"--join", "PATH", "Add the columns of its row that has equal keys"},
                     {"--on", "A,B", "The keys to join on; by default all the names in common"},
                     {"--join-stat", "A,B", "Reduce the joined rows that share their keys"},
                     {"--calc", "NAME=EXPR", "Add a column; may be repeated"},
                     {"--where", "EXPR", "Only the rows for which it is true"},
                     {"--sort", "A,-B", "Sort the result; a minus reverses"},
                     {"--short", "HOW", "What to do with short columns: pad (default), repeat or cut"},
                     {"--flatten", "", "Make each tensor one long column"},
                 });
  return options;
}

std::vector<Option> with_printing_options(std::vector<Option> options) {
  options.push_back({"--format", "FORMAT", "tsv, csv, json or emer"});
  options.push_back({"--full", "", "In a terminal, all digits and all columns"});
  return options;
}

std::vector<Option> with_table_options(std::vector<Option> options) {
  options = with_query_options(std::move(options));
  return with_printing_options(std::move(options));
}

std::vector<Option> with_sweep_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {
          {"--over", "A,B", "The independent unit, such as source: average within each, then go across them"},
          {"--derive", "NAME=EXPR", "One value for each group, with its jackknife error; may be repeated"},
          {"--burn-in", "auto|N", "Drop each run's first rows"},
          {"--runs", "A,B", "What tells runs in one path apart; by default columns such as run and seed"},
      });
  return options;
}

std::vector<Option> plot_options() {
  return with_query_options(with_sweep_options({
      {"-o,--output", "FILE", "Write SVG, or as CSV or TSV the numbers that are drawn"},
      {"--kind", "KIND", "line, errorbar, scatter, histogram, bar, stacked or heat"},
      {"-x,--x", "A", "The column along the x axis"},
      {"--by", "A,B", "A series for each group, averaging rows that share an x"},
      {"--mean", "", "Average over runs: one series for each PATH or glob"},
      {"--band", "WHAT", "sem (default), sd, mcse or none"},
      {"--right", "A,B", "Columns that go by the right axis"},
      {"--log", "AXES", "Any of x, y and right"},
      {"--x-range", "LOW:HIGH", "Fixed ends; either may be left out"},
      {"--y-range", "LOW:HIGH", "The same of y"},
      {"--right-range", "LOW:HIGH", "The same of the right axis, or a heat map's colours"},
      {"--hline", "Y[:LABEL]", "A reference line; may be repeated"},
      {"--vline", "X[:LABEL]", "An upright one"},
      {"--best", "min|max", "Join only the points that improve on those before"},
      {"--curve", "[A=]EXPR[:LABEL]", "An exact result, as a formula of x, in the panel of A; may be repeated"},
      {"--smooth", "N|WEIGHT", "Average lines over N points, or exponentially with a weight below 1"},
      {"--no-fit", "", "A scatter plot without its fitted line"},
      {"--no-notes", "", "Without the remarks above the panels"},
      {"--panels", "", "A panel for each column"},
      {"--bins", "N", "Of a histogram"},
      {"--row", "N", "Of a tensor, the row to show (the last)"},
      {"--title", "TEXT", "Above the plot"},
      {"--xlabel", "TEXT", "Of the x axis"},
      {"--ylabel", "TEXT", "Of the y axis; repeat it for each panel"},
      {"--legend", "A,B", "Names for the series, in their order"},
      {"--width", "N", "In pixels, or characters"},
      {"--height", "N", "Of each panel's frame"},
  }));
}

}  // namespace

const std::vector<Option>& reading_options() {
  static const std::vector<Option> options = {
      {"--separator", "CHAR", "Of delimited text: a character, tab, space or none"},
      {"--decimal", "MARK", "The decimal mark, . or ,"},
      {"--header", "yes|no", "Whether the first row has the names"},
      {"--skip", "N", "Lines above the table"},
      {"--encoding", "NAME", "Such as latin1 or shift_jis"},
      {"--ragged", "", "Rows may leave out their last fields"},
      {"--text", "", "Every field is text"},
      {"--no-guard", "", "In CSV, neither add nor remove the ' before formulas"},
      {"--map", "", "Map large files, which must then not be overwritten"},
      {"--no-map", "", "Do not even map a value that cannot fit in memory"},
  };
  return options;
}

const std::vector<Command>& commands() {
  const Option force = {"-f,--force", "", "Replace what is there"};
  const Option compress = {"--compress", "", "Deflate the members of a zip"};
  const Option output = {"-o,--output", "FILE", "Write the table there, as its extension says"};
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
       "cat run.zip/log/train/epoch --where 'run == 0' --columns epoch,sse", with_table_options({output, force}),
       run_cat},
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
       with_table_options(
           with_sweep_options({{"--by", "A,B", "A row for each group; `source` is the path"},
                               {"--stat", "A,B", "Reducers, such as mean, sd, sem, mcse, count, median, p95"},
                               {"--carry", "", "Runs that stopped early go on with their last row"},
                               output,
                               force})),
       run_stats},
      {"corr", "PATH...", "Correlate the numeric columns", "corr trials.csv --columns sse,rt,lrate",
       with_table_options({{"--method", "NAME", "pearson (default) or spearman"}}), run_corr},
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
       "plot 'fast/*.zip/log/test/epoch' 'slow/*.zip/log/test/epoch' --mean --columns sse -o sse.svg", plot_options(),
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
       with_printing_options({{"--table", "PATH", "The table within each run whose last values are shown"},
                              {"--with", "NAME", "Where each run's parameters are, if not in params or the like"},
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
      {"unmount", "DIR", "End a mount", "unmount view", {{"--force", "", "Even if it is in use"}}, run_unmount, false},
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
