// A program written against release 1.0, through each public header. The .txt files are what it printed then.
// Frozen: edit it only to correct a wrong result.
#include <datafs/datafs.hpp>
#include <datafs/io/autosave.hpp>
#include <datafs/io/io.hpp>
#include <datafs/log/log.hpp>
#include <datafs/log/profile.hpp>
#include <datafs/log/usage.hpp>
#include <datafs/plot/plot.hpp>
#include <datafs/stats/reducer.hpp>
#include <datafs/stats/threads.hpp>
#include <datafs/store/array.hpp>
#include <datafs/store/builder.hpp>
#include <datafs/store/bytes.hpp>
#include <datafs/store/convert.hpp>
#include <datafs/store/dir.hpp>
#include <datafs/store/dtype.hpp>
#include <datafs/store/error.hpp>
#include <datafs/store/limits.hpp>
#include <datafs/store/lock.hpp>
#include <datafs/store/meta.hpp>
#include <datafs/store/path.hpp>
#include <datafs/store/pinned.hpp>
#include <datafs/store/series.hpp>
#include <datafs/table/compare.hpp>
#include <datafs/table/expression.hpp>
#include <datafs/table/group.hpp>
#include <datafs/table/rank.hpp>
#include <datafs/table/table.hpp>
#include <datafs/table/vectorize.hpp>
#include <datafs/xtensor.hpp>
#if WITH_MOUNT
#include <datafs/mount.hpp>
#endif
#if WITH_MPI
#include <datafs/mpi.hpp>
#endif

#include <fstream>
#include <iostream>

// Programs do this, so a new name in the namespace must not clash with what they declare.
using namespace datafs;

namespace {

enum class Mode { train, test };
std::string to_string(Mode mode) { return mode == Mode::train ? "train" : "test"; }

template <class... T>
void say(const T&... parts) {
  ((std::cout << parts << ' '), ...) << "|\n";
}

std::string item_text(const Item& item) {
  return std::visit(
      []<class T>(const T& x) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "-";
        } else if constexpr (std::is_same_v<T, std::complex<double>>) {
          return fmt::format("{:.6g}{:+.6g}j", x.real(), x.imag());
        } else if constexpr (std::is_same_v<T, double>) {
          return fmt::format("{:.6g}", x);
        } else {
          return fmt::format("{}", x);
        }
      },
      item);
}

std::string text(const Array& array) {
  std::string all = fmt::format("{} {}:", datafs::to_string(array.dtype()), datafs::to_string(array.shape()));
  for (std::size_t i = 0; i < array.size(); ++i) all += ' ' + item_text(array.item(i));
  return all;
}

void show(const std::string& title, const Table& rows) {
  say(title, rows.rows(), "x", rows.columns());
  for (std::size_t c = 0; c < rows.columns(); ++c) say(" ", rows.source(c).name, text(rows.column(c)));
}

template <class Work>
void say_error(Work work) {
  try {
    work();
    say("no error");
  } catch (const Error& error) {
    const std::system_error& base = error;
    say("error", base.code().category().name(), base.code().value(), error.path(), error.action().empty(),
        error.reason().empty());
  }
}

void types_and_paths() {
  static_assert(Element<float> && Element<std::string> && !Element<Mode>);
  static_assert(dtype_of<std::uint16_t> == DType::uint16 && is_integer(DType::int8) && is_unsigned(DType::uint8));
  static_assert(is_float(DType::float32) && is_complex(DType::complex64) && is_real(DType::boolean));
  static_assert(has_nan(DType::float64) && limits::name_bytes >= 240 && limits::depth >= 128 && limits::rank >= 32);
  static_assert(limits::meta_depth >= 64 && limits::meta_bytes >= 16 << 20 && limits::sidecar_bytes >= 1 << 30);
  static_assert(limits::npy_header_bytes >= 1 << 20 && limits::archive_nesting >= 8 && limits::inflation_ratio >= 1100);
  for (int code = 0; code <= static_cast<int>(DType::string); ++code) {
    const auto dtype = static_cast<DType>(code);
    const bool number = visit(dtype, []<class T>(std::type_identity<T>) { return std::is_arithmetic_v<T>; });
    say(code, datafs::to_string(dtype), parse_dtype(datafs::to_string(dtype)) == dtype, number);
  }
  for (const Errc cause : {Errc::wrong_type, Errc::wrong_shape, Errc::bad_name, Errc::removed, Errc::guarded,
                           Errc::malformed, Errc::damaged, Errc::unsupported, Errc::too_large}) {
    say(make_error_code(cause).value());
  }
  say(Error(Errc::damaged, "read", "x", "why").what());
  Path path = Path("log") / Mode::train / 3;
  path /= "sse";
  say(path.string(), path.filename(), fmt::format("{}", path.parent_path()), path.names().size(), path.is_absolute(),
      path.empty(), path == Path{"log", Mode::train, 3, "sse"}, path < "m");
}

void arrays_and_metadata() {
  const Array ints(std::vector{1, 0, 0, 4, 5, 6});
  const std::vector<RowRange> gaps = {{1, 3}};
  const Array gapped = ints.with_missing(gaps);
  const std::vector<std::size_t> rows = {5, Array::no_row, 0};
  say(text(gapped), gapped.has_missing_rows(), gapped.is_missing(1), gapped.missing_rows() == gaps, gapped == ints);
  say(text(gapped.astype(DType::float32)), text(gapped.slice(2, 4)), text(gapped.take(rows)));
  const Array cells = ints.reshaped({2, 3});
  say(cells.rows(), cells.cell_size(), cells.cell().size(), cells.empty(), cells.is_scalar(), cells.numbers<int>()[3]);
  say(text(Array::blank(DType::string, 2)), Array(2.0).as<int>(), Array("word").text(0), Array("word").text());
  const View<int> view(ints);
  say(view.front(), view.back(), view[3], *view.data(), view.end() - view.begin());
  for (const std::string_view word : View<std::string>(Array(std::vector<std::string>{"a", "é"}))) say(word);
  say_error([&] { static_cast<void>(View<double>(ints)); });

  Meta meta = Meta::Object{{"unit", "mV"}, {"range", Meta::List{0, 1.5, nullptr}}};
  meta.set("sizes", std::vector{1, 2});
  say(meta["unit"].as<std::string>(), meta["range"].list()[1].as<double>(), meta["none"].is_null(), meta.size(),
      meta.contains("sizes"));
  say(meta.erase("unit"));
  say(meta.items().front().first, meta.empty(), meta.is<Meta::Object>(), meta.variant().index(), meta == Meta());
}

void values() {
  const Store store;
  store.set("params/lrate", 0.04F);
  store.set("params/name", "first");
  store.set("params/z", std::complex<double>(1, -2));
  store.set("v", {1.0, 2.0, 3.0});
  say(store.get<double>("params/lrate") > 0.03, store.get<std::string>("params/name"), text(store.read("params/z")));
  say(store.get<std::vector<float>>("v")[1], store.get<std::span<const double>>("v")[2], store.read<double>("v")[0],
      store.get<Array>("v").rows(), store.get<View<float>>("v")[0]);
  store.append("v", 4);
  store.append(Path("v"), std::vector{5.0, 6.0});
  store.truncate("v", 5);
  {
    Edit<double> guard = store.edit<double>("v");
    for (double& x : guard) x *= 2;
    guard[0] = static_cast<double>(guard.size() + guard.shape().size());
    as_xtensor(guard)(1) = *guard.data() + 1;
    say_error([&] { store.read("v"); });
  }
  say(text(store.read("v")));
  Series<int> hits;
  hits = store.series<int>("t/hits");
  hits.append(1);
  hits.append_missing();
  hits.append_rows(std::vector{3, 4, 5});
  hits.truncate(4);
  say(hits.rows(), hits.path().string(), text(hits.read()));
  store.series<float>("cells", {2}).append({1, 2});
  store.dir("t").append_row({{"name", "e"}});
  store.dir("t").append_rows({{"hits", std::vector{6, 7}}});
  show("t", table(store.open_dir("t")));
  store.set("m", xt::xarray<double>{{1, 2}, {3, 4}} * 2);
  say(store.get<xt::xtensor<double, 2>>("m")(1, 0), as_xtensor(store.read<double>("m"))(0, 1));
  say_error([&] { store.set("t/hits", 2.5); });
  say_error([&] { store.get<int>("nothing"); });

  set_max_threads(2);
  vectorize<const double, double>(store, {"v", "w"}, 5, [](std::size_t i, auto v, auto w) { w[i] = v[i] + 1; });
  say(max_threads(), text(store.read("w")));
  set_max_threads(0);
}

class Squares : public Source {
 public:
  Outline outline() const override { return {DType::int32, {4}}; }
  std::vector<RowRange> missing_rows() const override { return {{0, 1}}; }
  Array elements() const override { return Array(std::vector{0, 1, 4, 9}).with_missing(missing_rows()); }
};

void directories() {
  Store store;
  std::error_code error;
  say(store.create_directory("a"));
  say(store.create_directories("a/b/c"));
  say(store.create_directory("x/y", error));
  say(!error);
  store.write_file("a/notes.md", "# Notes");
  store.set("a/x", 1);
  store.set_meta("a/x", "unit", "s");
  store.copy("a", "copy");
  store.copy("a", "copy", CopyOptions::skip_existing, error);
  store.rename("copy/x", "copy/y");
  store.reorder("", {"copy"});
  for (const DirEntry& entry : store.recursive_directory_iterator()) {
    say(entry.path.string(), entry.name, datafs::to_string(entry.kind), entry.is_directory(), entry.id != 0);
  }
  DirectoryIterator walk = store.directory_iterator("a");
  walk.disable_recursion_pending();
  ++walk;
  say(walk->name, walk.depth(), walk == DirectoryIterator(), store.list("a").size(), store.glob("**/[xy]").size());
  const Status status = store.status("a/x");
  say(status.kind == Kind::value, status.dtype == DType::int32, status.shape.size(), status.id != 0, status.generation,
      status.modified <= Time::clock::now());
  store.last_write_time("a/x", Time(std::chrono::seconds(5)));
  say(store.last_write_time("a/x") == Time(std::chrono::seconds(5)), store.exists("a"), store.is_directory("a"),
      store.is_regular_file("a/notes.md"), store.is_empty("a/b/c"), store.read_file("copy/notes.md"));
  say(store.meta("copy/y")["unit"].as<std::string>());
  say(store.remove_meta("copy/y", "unit"));
  say(store.remove("copy/y"));
  say(store.remove_all("copy"), store.dir("a").path().string(), store.dir("a") == store.open_dir("/a"));

  Pinned pinned = store.pin("a", Pinned::all_levels);
  pinned.children.push_back(Pinned::value("more", 2.5));
  pinned.children.push_back({.name = "lazy", .kind = Kind::value, .source = std::make_shared<Squares>()});
  pinned.set_meta(Meta::Object{{"title", "pinned"}});
  pinned.expand();
  say(pinned.is_directory(), pinned.meta().size(), pinned.find("lazy")->outline().rows(),
      pinned.find("lazy")->missing_rows().size(), text(pinned.find("more")->elements()));
  store.put("b", pinned, CopyOptions::overwrite_existing);
  save(store, "lazy.zip");
  store = Store(load_pinned("lazy.zip/b"));
  say(text(store.read("lazy")), store.meta().contains("title"));
}

void reducers() {
  const Array x(std::vector{3.0, 1.0, std::nan(""), 4.0, 1.0, 0.0, -9.0});
  for (const char* name : {"count", "sum",  "prod",    "min",    "max",      "min_abs",   "max_abs",    "mean",
                           "var",   "sd",   "sem",     "sd_pop", "var_pop",  "sum_sq",    "l1",         "l2",
                           "first", "last", "sem_pop", "median", "q1",       "q3",        "mode",       "skew",
                           "p90",   "p0",   "p100",    "p99.9",  "kurtosis", "nan_ratio", "zero_ratio", "mean_last2"}) {
    say(name, text(reduce(x, name)));
  }
  // Names that a later release may build in.
  for (const char* name : {"span", "tau", "ess", "mcse", "burn_in", "rhat"}) {
    register_reducer(Reducer(name, [](std::span<const double> v) { return v.front() - v.back(); }));
    say(name, text(reduce(x, name)));
  }
  const auto small = [](double v) { return v < 2; };
  for (const Reducer& reducer : {mean_last(3), first_row(small), streak(small).named("run")}) {
    say(reducer.name(), text(reduce(x, reducer)), reducer.result_type(DType::string).has_value());
  }
  const auto [count, mean, sd, sem] = summarize(x);
  say(count, mean, sd, sem, default_reducers().size(), describe_reducers().size(), reducer_names().size() > 25);
}

Table sweep() {
  return Table({{"run", std::vector{0, 0, 1, 1, 1}},
                {"step", std::vector{0, 1, 0, 1, 2}},
                {"loss", std::vector{4.0, 2.0, 5.0, 3.0, 1.0}},
                {"mode", "fast"}},
               ShortColumns::pad);
}

void tables() {
  const Table t = sweep();
  say(t.names().size(), t.contains("loss"), t.position("loss"), t.column<float>("loss")[1], text(t.observations(3)));
  show("picked", t.select({"loss", "s*"}).sort({{"loss", true}}).slice(1, 4).loaded());
  show("filtered", t.filter([](std::size_t row) { return row % 2 == 0; }).take({2, 0}).with_column("one", 1));
  show("where", where(t.with_column("half", evaluate(t, "loss / 2 - mean(step)")), "half > 0 and mode == 'fast'"));
  show("group", group(t, {.by = {"run"}, .reducers = {"mean", "max"}, .columns = {"loss"}}));
  show("defaults", group(t, {.by = {"step"}, .columns = {"loss"}}));
  show("describe", describe(t, describe_reducers(), {"loss"}));
  show("stack", stack({t.slice(0, 1), t.select({"loss"}).slice(0, 1)}, {"a", "b"}));
  show("carry", carry_forward(t, "step", {"run"}).select({"loss"}));
  show("join", join(t, Table({{"run", std::vector{1, 0}}, {"seed", std::vector{7, 8}}}), {"run"}).select({"seed"}));
  show("correlate", correlate(t.select({"step", "loss"}), Correlation::spearman));
  show("rank", rank(t, {.objectives = {{"loss", Objective::Goal::min, 2}}, .require = {"step < 2"}, .top = 2}));
  const Store store;
  store.put("t", t.to_directory());
  aggregate(store.dir("t"), store.dir("means"), {.by = {"run"}, .reducers = {"mean"}});
  show("aggregate", table(store.dir("means"), {.short_columns = ShortColumns::cut, .columns = {"loss"}}));
  show("merge", table(merge({store.pin("means"), store.pin("means")}, {"a", "b"})));
  show("values", Table::of_values({Pinned::value("a", std::vector{1, 2, 3}), Pinned::value("b", std::vector{1, 2})},
                                  ShortColumns::repeat));
  for (const Difference& difference :
       diff(t.to_directory(), t.with_column("loss", 1.0).to_directory(), {1e-9, 0, true}))
    say(difference.path.string(), difference.what.empty());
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
  for (int i = 0; i < 6; ++i) {
    copy = i;
    log.stat<int>("act") = std::vector{i, 1};
    log.end("trial");
    if (i % 2 == 0) continue;
    model.name = "e" + std::to_string(i);
    log.end("epoch");
  }
  act = std::array{0, 0};
  say(copy.latest("epoch"), copy.latest("epoch", "count"), copy.so_far("run", "max"), log.counter("epoch"),
      text(log.latest("epoch", "act/sum")), log.step().size());
  log.rewind({7, 2});
  log.end_rows({{"sse", std::vector{8.0, 9.0}}});
  show("trial", table(store.dir("log/trial")));
  log.end("run");
  show("epoch", table(store.dir("log/epoch")));
  show("run", table(store.dir("log/run")));
  say(store.meta("log/epoch/sse")["unit"].as<std::string>());
}

void profiles() {
  const Store store;
  std::size_t windows = 0;
  const ProfileSink count = [&](const Usage&) { ++windows; };
  const Profile profile(store.dir("profile"), {.enabled = true,
                                               .by_stack = true,
                                               .interval = std::chrono::milliseconds(0),
                                               .sinks = {count, history_sink(store.dir("history")), console_sink()},
                                               .device = "gpu0"});
  const ProfileOp inner = profile.op("inner");
  const Usage block = profile.measure([&] {
    const ProfileScope outer = profile.scope("outer", {.bytes = 8, .flops = 2});
    ProfileScope scope = inner.scope();
    scope.add(Workload{1, 1});
  });
  profile.enable(false);
  profile.merge(block);
  profile.flush();
  Usage total = Usage::from_directory(profile.total().to_directory());
  total.merge(Usage());
  for (const OpUsage& op : total.stacks) say(op.name, op.count, op.bytes, op.flops, op.seconds >= 0);
  say(windows, total.identity.ends_with("gpu0"), total.wall_seconds() >= 0, total.utilisation() < 0, total.ops.size(),
      total.remotes.size(), total.op_table().rows(), total.stack_table().rows(), total.summary().rows(),
      total.start <= total.end, store.exists("profile/ops/count"), store.exists("history/window"));
}

void plots() {
  PlotOptions options{.kind = PlotKind::line, .x = "step", .columns = {"loss"}, .by = {"run"}, .band = Band::sd};
  options.best = Best::none;
  options.references = {{2, "goal", false}};
  options.y_axis = {.label = "error", .min = 0.5, .log = true};
  options.title = "A title";
  Plot picture = plot(sweep(), options);
  for (const Curve& curve : picture.panels.at(0).curves) say(curve.mark == Mark::line, curve.x.size(), curve.y.at(0));
  Panel bars;
  bars.x.categories = {"a", "b"};
  bars.curves.push_back({.label = "mine", .mark = Mark::bars, .x = {0, 1}, .y = {1, 2}, .spread = {0.1, 0.2}});
  bars.references.push_back(Reference{.at = 1.5, .label = "half"});
  bars.note = "a note";
  picture.panels.push_back(bars);
  const std::string svg = to_svg(picture, SvgOptions{.width = 500, .height = 200});
  say(picture.title, svg.find("goal") != std::string::npos, svg.find("</svg>") != std::string::npos,
      to_terminal(picture, TerminalOptions{.width = 60, .height = 8, .color = false}).empty());
  say(plot(Store(sweep().to_directory())).panels.empty(), plot(Pinned::value("y", std::vector{1, 2})).panels.size());
}

void files() {
  const Filter no_mode = [](const Path&, const Pinned& node) { return node.name != "mode"; };
  for (const std::string name : {"t.zip", "t.npz", "t.csv", "t.tsv", "folder"}) {
    save(sweep(), name, {.compress = name == "t.npz", .keep = no_mode, .guard_formulas = true});
    show(name, table(load(name, {.map = false})).slice(3, 5));
  }
  save(Pinned::value("x", std::vector{1, 2}), "x.npy");
  say(text(load("x.npy").read("x")));
  std::ofstream("odd.csv") << "a title\nx;y\n1,5;\xE9\n2,5\n";
  const TextOptions how{
      .separator = ';', .decimal = ',', .header = true, .skip = 1, .encoding = "latin1", .ragged = true};
  show("odd", table(load("odd.csv", {.text = how, .warn = [](const std::string&) {}})));

  for (const IfExists if_exists : {IfExists::fail, IfExists::resume, IfExists::replace}) {
    const Store store;
    Autosave first(store, "run.zip",
                   {.if_exists = if_exists,
                    .interval = std::chrono::milliseconds(50),
                    .compress = false,
                    .keep = no_mode,
                    .fold_above = 1 << 20});
    Autosave autosave = std::move(first);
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
  int syncs = 0;
  Mount mount(
      store, "live",
      {.writable = true, .list_forms = false, .xattrs = true, .allow_other = false, .frozen = false, .on_sync = [&] {
         ++syncs;
       }});
  say(std::system("cat live/lrate.txt > seen && echo 0.25 > live/lrate.txt"));
  say(store.get<double>("lrate"));
  say(std::ifstream("seen").rdbuf(), mount.is_mounted(), mount.folder().is_absolute());
  unmount("live", false);
  mount.unmount();
  say(syncs, mount.is_mounted());
}
#endif

#if WITH_MPI
void ranks() {
  MPI_Init(nullptr, nullptr);
  show("gather", table(mpi::gather(Store(sweep().to_directory()), MPI_COMM_WORLD, 0)));
  show("group", mpi::group(sweep(), {.by = {"run"}, .columns = {"loss"}}));
  say(mpi::merge(Usage{.identity = "here", .ops = {{"op", 2}}}).ops.at(0).count);
  MPI_Finalize();
}
#endif

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::vector<void (*)()>> parts = {
    {"library",
     {types_and_paths, arrays_and_metadata, values, directories, reducers, tables, logs, profiles, plots, files}},
#if WITH_MOUNT
    {"mount", {mounts}},
#endif
#if WITH_MPI
    {"mpi", {ranks}},
#endif
  };
  for (const auto part : parts.at(argc > 1 ? argv[1] : "library")) part();
}
