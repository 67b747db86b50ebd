// A program that follows the manual. library.txt, mount.txt and mpi.txt are what it must print.
// Frozen: it uses only what the manual shows, and its output changes only to correct a wrong result.
#include <datafs/datafs.hpp>
#include <datafs/io/autosave.hpp>
#include <datafs/io/text.hpp>
#include <datafs/log/log.hpp>
#if WITH_MOUNT
#include <datafs/mount.hpp>
#endif
#if WITH_MPI
#include <datafs/mpi.hpp>
#endif

#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

using namespace datafs;

namespace {

enum class Mode { train, test };
std::string to_string(Mode mode) { return mode == Mode::train ? "train" : "test"; }

template <class... T>
void say(const T&... parts) {
  ((std::cout << parts << ' '), ...) << "|\n";
}

std::vector<std::string> split(const std::string& text, char ending) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ending);) parts.push_back(part);
  return parts;
}

// Numbers get six digits, and what is missing is a dash.
std::string rounded(const std::string& field) {
  if (field.empty() || field == "NaN") return "-";
  char* end = nullptr;
  const double number = std::strtod(field.c_str(), &end);
  return *end == '\0' ? fmt::format("{:.6g}", number) : field;
}

// Each field of the table's text, with all its rows.
std::vector<std::string> fields(const Table& rows) {
  std::vector<std::string> all;
  for (const std::string& line : split(rows_text(rows), '\n')) {
    const std::vector<std::string> row = split(line + '\t', '\t');
    all.resize(row.size());
    for (std::size_t c = 0; c < row.size(); ++c) all[c] += (all[c].empty() ? "" : " ") + rounded(row[c]);
  }
  return all;
}

std::string text(const Array& array) {
  const Store store;
  store.set("x", array);
  return fields(table(store)).at(0);
}

void show(const std::string& title, const Table& rows) {
  say(title, rows.rows());
  const std::vector<std::string> names = split(split(header_text(rows), '\n').at(0), '\t');
  for (std::size_t c = 0; c < names.size(); ++c) say(" ", names[c], fields(rows).at(c));
}

template <class Work>
void say_error(Work work) {
  try {
    work();
    say("no error");
  } catch (const Error& error) {
    say("error", error.path(), error.code() == Errc::wrong_type);
  }
}

void paths_and_arrays() {
  say(Path{"log", Mode::train, 3, "sse"}.string());
  const Array ints(std::vector{1, 0, 0, 4, 5, 6});
  const Array gapped = ints.with_missing({{{1, 3}}});
  say(text(gapped), gapped.is_missing(1));
  const Store store;
  store.set("ints", ints);
  const View<int> view = store.read<int>("ints");
  say(view.front(), view.back(), view[3], *view.data());
}

void values() {
  const Store store;
  store.set("params/lrate", 0.04F);
  store.set("params/name", "first");
  store.set("params/z", std::complex<double>(1, -2));
  store.set("v", {1.0, 2.0, 3.0});
  say(store.get<double>("params/lrate") > 0.03, store.get<std::string>("params/name"), text(store.read("params/z")));
  say(store.get<std::vector<float>>("v")[1], store.get<std::span<const double>>("v")[2], store.read<double>("v")[0]);
  store.append("v", 4);
  store.append(Path("v"), std::vector{5.0, 6.0});
  store.series<double>("v").truncate(5);
  {
    const auto guard = store.edit<double>("v");
    as_xtensor(guard) *= 2;
    guard[0] = 6;
    as_xtensor(guard)(1) = guard[0] + 1;
    say_error([&] { store.read("v"); });
  }
  say(text(store.read("v")));
  const Series<int> hits = store.series<int>("t/hits");
  hits.append(1);
  hits.append_missing();
  hits.append_rows(std::vector{3, 4, 5});
  hits.truncate(4);
  say(hits.rows(), text(hits.read()));
  store.series<float>("cells", {2}).append({1, 2});
  store.dir("t").append_row({{"name", "e"}});
  for (const int more : {6, 7}) store.dir("t").append_row({{"hits", more}});
  show("t", table(store.open_dir("t")));
  store.set("m", xt::xarray<double>{{1, 2}, {3, 4}} * 2);
  say(as_xtensor(store.read<double>("m"))(0, 1));
  say_error([&] { store.set("t/hits", 2.5); });
  say_error([&] { store.get<int>("nothing"); });

  set_max_threads(2);
  vectorize<const double, double>(store, {"v", "w"}, 5, [](std::size_t i, auto v, auto w) { w[i] = v[i] + 1; });
  say(text(store.read("w")));
  set_max_threads(0);
}

class Squares : public Source {
 public:
  Outline outline() const override { return {DType::int32, {4}}; }
  Array elements() const override { return Array(std::vector{0, 1, 4, 9}); }
};

void directories() {
  const Store store;
  std::error_code error;
  say(store.create_directory("a"));
  say(store.create_directories("a/b/c"));
  say(store.create_directory("x/y", error));
  say(!error);
  store.write_file("a/notes.md", "# Notes");
  store.set("a/x", 1);
  store.set_meta("a/x", "unit", "s");
  store.copy("a", "copy");
  store.rename("copy/x", "copy/y");
  store.reorder("", {"copy"});
  const Pinned top = store.pin();
  for (const Pinned& child : top.children) say(child.name);
  std::size_t entries = 0;
  for ([[maybe_unused]] const auto& entry : store.recursive_directory_iterator()) ++entries;
  for ([[maybe_unused]] const auto& entry : store.directory_iterator("a")) ++entries;
  say(entries, store.glob("**/[xy]").size());
  static_cast<void>(store.status("a/x"));
  const std::chrono::system_clock::time_point time(std::chrono::seconds(5));
  store.last_write_time("a/x", time);
  say(store.last_write_time("a/x") == time, store.exists("a"), store.is_directory("a"),
      store.is_regular_file("a/notes.md"), store.is_empty("a/b/c"), store.read_file("copy/notes.md"));
  say(store.meta("copy/y")["unit"].as<std::string>());
  say(store.remove_meta("copy/y", "unit"));
  say(store.remove("copy/y"));
  say(store.remove_all("copy"));

  Pinned pinned = store.pin("a");
  pinned.children.push_back(Pinned::value("more", 2.5));
  pinned.children.push_back({.name = "lazy", .kind = Kind::value, .source = std::make_shared<Squares>()});
  store.put("b", pinned);
  save(store, "lazy.zip");
  say(load_pinned("lazy.zip/b/lazy").outline().rows(), text(load_pinned("lazy.zip/b/more").elements()));
  say(text(load("lazy.zip/b").read("lazy")));
}

void reducers() {
  const Array x(std::vector{3.0, 1.0, std::nan(""), 4.0, 1.0, 0.0, -9.0});
  for (const char* name : {"count", "sum",  "prod",    "min",    "max",      "min_abs",   "max_abs",    "mean",
                           "var",   "sd",   "sem",     "sd_pop", "var_pop",  "sum_sq",    "l1",         "l2",
                           "first", "last", "sem_pop", "median", "q1",       "q3",        "mode",       "skew",
                           "p90",   "p0",   "p100",    "p99.9",  "kurtosis", "nan_ratio", "zero_ratio", "mean_last2"}) {
    say(name, text(reduce(x, name)));
  }
  register_reducer(Reducer("span", [](std::span<const double> v) { return v.front() - v.back(); }));
  for (const char* name : {"span", "mean_last3"}) say(name, text(reduce(x, name)));
  const auto small = [](double v) { return v < 2; };
  say("first_row", text(reduce(x, first_row(small))));
  say("streak", text(reduce(x, streak(small))));
  say(summarize(x).mean);
}

Dir sweep() {
  const Store store;
  store.set("run", {0, 0, 1, 1, 1});
  store.set("step", {0, 1, 0, 1, 2});
  store.set("loss", {4.0, 2.0, 5.0, 3.0, 1.0});
  store.set_meta("loss", "better", "min");
  store.set("mode", "fast");
  return store;
}

void tables() {
  const Table t = table(sweep());
  say(t.column<float>("loss")[1]);
  show("picked", t.select({"loss", "s*"}).sort({{"loss", true}}).slice(1, 4));
  show("filtered", t.filter([](std::size_t row) { return row % 4 == 0; }).sort({{"run", true}}).with_column("one", 1));
  show("where", where(t.with_column("half", evaluate(t, "loss / 2 - mean(step)")), "half > 0 and mode == 'fast'"));
  show("group", group(t.select({"run", "loss"}), {.by = {"run"}, .reducers = {"mean", "max"}}));
  show("defaults", group(t.select({"step", "loss"}), {.by = {"step"}}));
  show("describe", describe(t.select({"loss"})));
  show("stack", stack({t.slice(0, 1), t.select({"loss"}).slice(0, 1)}, {"a", "b"}));
  show("carry", carry_forward(t, "step", {"run"}).select({"loss"}));
  const Store store;
  store.set("seeds/run", {1, 0});
  store.set("seeds/seed", {7, 8});
  show("join", join(t, table(store.dir("seeds")), {"run"}).select({"seed"}));
  say("correlate", correlate(t.select({"step", "loss"})).rows());
  show("rank", rank(where(t, "step < 2")).slice(0, 2).select({"run", "step", "loss", "mode", "score"}));
  store.put("t", t.to_directory());
  aggregate(store.dir("t"), store.dir("means"), {.by = {"run"}, .reducers = {"mean"}});
  show("aggregate", table(store.dir("means"), {.short_columns = ShortColumns::cut}).select({"loss"}));
  store.put("merged", merge({store.pin("means"), store.pin("means")}, {"a", "b"}));
  show("merge", table(store.dir("merged")));
  store.set("uneven/a", {1, 2, 3});
  store.set("uneven/b", {1, 2});
  show("values", table(store.dir("uneven"), {.short_columns = ShortColumns::repeat}));
  say(diff(t.to_directory(), t.with_column("loss", 1.0).to_directory()).empty());
}

struct Model {
  Stat<float> sse;
  Stat<std::string> name;
};

void logs() {
  const Store store;
  const Log log(store.dir("log"), {"run", "epoch", "trial"}, {.keep_open_only = {"trial"}});
  Model model{log.stat<float>("sse", {.reducers = {{"run", {"min"}}}, .meta = {{"unit", "mV"}}}),
              log.stat<std::string>("name", {.level = "epoch"})};
  Stat<float> copy = model.sse;
  auto act = log.stat<int>("act", {.cell = {2}, .reducers = {{"epoch", {"sum"}}, {"run", {}}}});
  log.set_counter("run", 7);
  auto checkpoint = log.step();
  for (int i = 0; i < 6; ++i) {
    if (i == 4) checkpoint = log.step();
    copy = i;
    log.stat<int>("act") = std::vector{i, 1};
    log.end("trial");
    if (i % 2 == 0) continue;
    model.name = "e" + std::to_string(i);
    log.end("epoch");
  }
  act = std::array{0, 0};
  say(copy.latest("epoch"), copy.latest("epoch", "count"), copy.so_far("run", "max"), log.counter("epoch"),
      text(log.latest("epoch", "act/sum")));
  log.rewind(checkpoint);
  log.end_rows({{"sse", std::vector{8.0, 9.0}}});
  show("trial", table(store.dir("log/trial")));
  log.end("run");
  show("epoch", table(store.dir("log/epoch")));
  show("run", table(store.dir("log/run")));
  say(store.meta("log/epoch/sse")["unit"].as<std::string>());
}

void profiles() {
  const Store store;
  std::atomic<bool> was_called = false;
  const auto notice = [&](const Usage&) { was_called = true; };
  const Profile profile(store.dir("profile"),
                        {.by_stack = true, .sinks = {notice, history_sink(store.dir("history")), console_sink()}});
  const ProfileOp inner = profile.op("inner");
  const Usage block = profile.measure([&] {
    const auto outer = profile.scope("outer", {.bytes = 8, .flops = 2});
    const auto scope = inner.scope({.bytes = 1, .flops = 1});
  });
  profile.enable(false);
  profile.merge(block);
  profile.flush();
  show("stacks", table(store.dir("profile/stacks")).select({"count", "bytes", "flops"}));
  say(was_called.load(), table(store.dir("profile/ops")).rows(), table(store.dir("profile/summary")).rows(),
      store.exists("profile/ops/count"), !store.is_empty("history"));
}

void plots() {
  Plot picture = plot(sweep(), {.x = "step", .columns = {"loss"}, .y_axis = {.log = true}});
  picture.panels[0].references.push_back({2, "goal"});
  const std::string svg = to_svg(picture);
  say(svg.find("goal") != std::string::npos, svg.find("</svg>") != std::string::npos, to_terminal(picture).empty());
}

void files() {
  const auto no_mode = [](const Path&, const Pinned& node) { return node.name != "mode"; };
  for (const std::string name : {"t.zip", "t.npz", "t.csv", "t.tsv", "folder"}) {
    save(table(sweep(), {.keep = no_mode}), name);
    show(name, table(load(name, {.map = false})).slice(3, 5));
  }
  save(Pinned::value("x", std::vector{1, 2}), "x.npy");
  say(text(load("x.npy").read("x")));
  std::ofstream("odd.csv") << "a title\nx;y\n1,5;\xE9\n2,5\n";
  const TextOptions how{
      .separator = ';', .decimal = ',', .header = true, .skip = 1, .encoding = "latin1", .ragged = true};
  show("odd", table(load("odd.csv", {.text = how})));

  for (const IfExists if_exists : {IfExists::fail, IfExists::resume, IfExists::replace}) {
    const Store store;
    Autosave autosave(store, "run.zip", {.if_exists = if_exists, .keep = no_mode, .fold_above = 1 << 20});
    store.append("x", 1);
    autosave.flush();
    say(autosave.resumed(), text(load("run.zip").read("x")));
    autosave.fold();
    autosave.close();
  }
  say_error([] { const Autosave refused(Store(), "run.zip"); });
}

#if WITH_MOUNT
void mounts() {
  const Store store;
  store.set("lrate", 0.5);
  const Mount mount(store, "live",
                    {.writable = true, .list_forms = false, .xattrs = true, .allow_other = false, .frozen = false});
  say(std::system("cat live/lrate.txt > seen && echo 0.25 > live/lrate.txt"));
  say(store.get<double>("lrate"));
  say(std::ifstream("seen").rdbuf());
}
#endif

#if WITH_MPI
void ranks() {
  MPI_Init(nullptr, nullptr);
  show("gather", table(mpi::gather(sweep())));
  show("group", mpi::group(table(sweep()).select({"run", "loss"}), {.by = {"run"}}));
  const Store store;
  const Profile profile(store);
  profile.enable(false);
  const Usage usage = profile.measure([&] { const auto scope = profile.scope("op"); });
  profile.merge(mpi::merge(usage));
  profile.flush();
  say(text(store.read("ops/count")));
  MPI_Finalize();
}
#endif

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::vector<void (*)()>> parts = {
    {"library", {paths_and_arrays, values, directories, reducers, tables, logs, profiles, plots, files}},
#if WITH_MOUNT
    {"mount", {mounts}},
#endif
#if WITH_MPI
    {"mpi", {ranks}},
#endif
  };
  for (const auto part : parts.at(argc > 1 ? argv[1] : "library")) part();
}
