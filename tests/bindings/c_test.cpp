// The C interface.
#include "datafs/c.hpp"

#include <thread>

#include "datafs/io/io.hpp"
#include "tests/support/support.hpp"

namespace c_test {
namespace {

using Owned = std::unique_ptr<void, decltype(&datafs_free)>;

// A store with both its faces, and handles that are freed at the end.
struct Both {
  template <class T>
  T* own(T* handle) {
    REQUIRE(handle != nullptr);
    handles.emplace_back(handle, datafs_free);
    return handle;
  }
  std::vector<Owned> handles;
  datafs::Store store;
  datafs_dir* dir = own(datafs::to_c(store));
};

bool said(std::string_view part) { return std::string_view(datafs_error()).find(part) != std::string_view::npos; }

TEST_CASE_METHOD(Both, "C sets and reads every type and shape") {
  const std::array<std::size_t, 3> shape = {2, 1, 3};
  for (int dtype = DATAFS_BOOL; dtype < DATAFS_STRING; ++dtype) {
    const auto type = static_cast<datafs::DType>(dtype - DATAFS_BOOL);
    const datafs::Array wanted = datafs::Array(std::vector{1, 0, 0, 1, 1, 0}).astype(type).reshaped({2, 1, 3});
    const std::string name(to_string(type));
    REQUIRE(datafs_set(dir, name.c_str(), dtype, 3, shape.data(), wanted.bytes().data()) == 0);
    CHECK(store.read(name) == wanted);
    const datafs_array* array = own(datafs_read(dir, name.c_str()));
    store.remove(name);
    CHECK(datafs_array_dtype(array) == dtype);
    CHECK(datafs_array_rank(array) == 3);
    CHECK(datafs_array_size(array) == 6);
    CHECK(datafs_array_shape(array)[2] == 3);
    CHECK(std::memcmp(datafs_array_data(array, dtype), wanted.bytes().data(), wanted.bytes().size()) == 0);
    CHECK(datafs_array_data(array, dtype + 1) == nullptr);
  }
  const std::array<const char*, 2> words = {"", "größe"};
  REQUIRE(datafs_set(dir, "words", DATAFS_STRING, 2, shape.data(), words.data()) == 0);
  std::size_t length = 0;
  CHECK(datafs_array_text(own(datafs_read(dir, "words")), 1, &length) == std::string("größe"));
  CHECK(length == 7);
  std::array<char, 16> room{};
  CHECK(datafs_get_text(dir, "words", 1, shape.data(), 7, room.data()) == DATAFS_TOO_LARGE);
  REQUIRE(datafs_get_text(dir, "words", 1, shape.data(), 8, room.data()) == 0);
  CHECK(&room[8] == std::string("größe"));
}

TEST_CASE_METHOD(Both, "C gets a value only if all of it fits") {
  store.set("m", datafs::Array(std::vector{1, 2, 3, 4, 5, 300}).reshaped({2, 3}));
  std::array<double, 6> out{};
  const std::array<std::size_t, 2> transposed = {3, 2}, flat = {6};
  CHECK(datafs_get(dir, "m", DATAFS_FLOAT64, 2, transposed.data(), out.data()) == DATAFS_WRONG_SHAPE);
  CHECK(datafs_error() == std::string("cannot read '/m': it has shape (2, 3), not (3, 2)"));
  CHECK(datafs_get_f64(dir, "m", out.data()) == DATAFS_WRONG_SHAPE);
  CHECK(datafs_get(dir, "m", DATAFS_INT8, 1, flat.data(), out.data()) == DATAFS_WRONG_TYPE);
  CHECK(out == std::array<double, 6>{});
  CHECK(datafs_get(dir, "m", DATAFS_FLOAT64, 1, flat.data(), out.data()) == 0);
  CHECK(out.back() == 300);

  const datafs_series* hits = own(datafs_series_open(dir, "hits", DATAFS_INT32, 0, nullptr));
  CHECK(datafs_series_append_missing(hits, 1) == 0);
  std::int64_t whole = 7;
  CHECK(datafs_get_i64(dir, "hits", &whole) == DATAFS_WRONG_TYPE);
  CHECK(datafs_get_f64(dir, "hits", out.data()) == 0);
  CHECK(std::isnan(out.front()));
  const datafs_series* loss = own(datafs_series_open(dir, "loss", DATAFS_FLOAT64, 0, nullptr));
  for (int i = 0; i < 300; ++i) CHECK(datafs_series_append_f64(loss, out.front()) == 0);
  CHECK(datafs::detail::count_failed(store.read("loss")) == 300);
  CHECK(datafs_series_append_f64(hits, 2.5) == DATAFS_WRONG_TYPE);
  CHECK(datafs_series_append_i64(hits, 2) == 0);
  const datafs_array* array = own(datafs_read(dir, "hits"));
  CHECK(datafs_array_is_missing(array, 0) == 1);
  CHECK(datafs_array_is_missing(array, 1) == 0);
  CHECK(datafs_array_is_missing(array, 2) == -1);
}

TEST_CASE_METHOD(Both, "a series in C keeps every row once its thread has the lock's bias") {
  constexpr int rows = 5000;
  const datafs_series* x = own(datafs_series_open(dir, "x", DATAFS_FLOAT64, 0, nullptr));
  std::vector<double> wanted;
  int failures = 0;
  for (int i = 0; i < rows; ++i) {
    failures += i % 100 == 0 ? datafs_series_append_i64(x, i) : datafs_series_append_f64(x, i);
    wanted.push_back(i);
  }
  CHECK(failures == 0);
  CHECK(store.get<std::vector<double>>("x") == wanted);
  store.remove("x");
  CHECK(datafs_series_append_f64(x, 1) == DATAFS_REMOVED);
  CHECK(datafs_series_append_f64(nullptr, 1) == EINVAL);
  CHECK(said("datafs_series_append_f64: "));
}

TEST_CASE_METHOD(Both, "a null or wrong argument is an error that names it") {
  const double x = 1;
  const std::size_t one = 1, huge = SIZE_MAX;
  const char* no_text = nullptr;
  datafs_log* log = own(datafs_log_open(dir, "log", "step"));
  const auto refuses = [](int code, std::string_view message) {
    INFO(datafs_error());
    CHECK(code != 0);
    CHECK(said(message));
  };
  refuses(datafs_set_f64(nullptr, "x", x), "datafs_set_f64: the datafs_dir is NULL");
  refuses(datafs_set_f64(dir, nullptr, x), "the path is NULL");
  refuses(datafs_set_f64(reinterpret_cast<datafs_dir*>(log), "x", x), "it needs a datafs_dir");
  refuses(datafs_set(dir, "x", 0, 0, nullptr, &x), "0 is no dtype");
  refuses(datafs_set(dir, "x", DATAFS_FLOAT64, -1, nullptr, &x), "the rank is -1");
  refuses(datafs_set(dir, "x", DATAFS_FLOAT64, 1, nullptr, &x), "the shape is NULL");
  refuses(datafs_set(dir, "x", DATAFS_FLOAT64, 1, &huge, &x), "too large");
  refuses(datafs_append(dir, "x", DATAFS_FLOAT64, 0, nullptr, nullptr), "null address");
  refuses(datafs_set(dir, "x", DATAFS_STRING, 1, &one, &no_text), "a string is NULL");
  refuses(datafs_stat_set_f64(nullptr, x), "datafs_stat is NULL");
  refuses(datafs_log_end(log, "epoch"), "there is no level 'epoch'");
  refuses(datafs_log_counter(log, "step", nullptr), "the destination is NULL");
  refuses(datafs_autosave_close(nullptr), "datafs_autosave is NULL");
  refuses(datafs_exists(dir, nullptr) == -1, "datafs_exists");
  refuses(datafs_log_open(dir, "other", "block,step") == nullptr, "divided by '/'");
  CHECK(datafs_read(dir, "x") == nullptr);
  CHECK(datafs_error_code() == ENOENT);
  std::string elsewhere = "?";
  std::thread([&] { elsewhere = datafs_error(); }).join();
  CHECK(elsewhere.empty());
  datafs_free(nullptr);
}

TEST_CASE_METHOD(Both, "options of an earlier or a later release are understood") {
  const datafs_log* log = own(datafs_log_open(dir, "log", "block/step"));
  const datafs_stat_options earlier = {.size = offsetof(datafs_stat_options, unit), .level = "block", .unit = "unseen"};
  own(datafs_stat_open(log, "a", DATAFS_INT8, &earlier));
  CHECK(store.meta("log/block/a").empty());
  struct {
    datafs_stat_options known;
    std::int64_t added;
  } later = {{.size = sizeof later, .reducers = "block = min, max", .unit = "K", .meta = R"({"n": 2})"}};
  own(datafs_stat_open(log, "b", DATAFS_FLOAT32, &later.known));
  CHECK(store.meta("log/step/b") == datafs::Meta::Object{{"n", 2}, {"unit", "K"}});
  CHECK(store.list("log/block/b").back().name == "max");
  later.added = 1;
  CHECK(datafs_stat_open(log, "c", DATAFS_FLOAT32, &later.known) == nullptr);
  CHECK(datafs_error_code() == DATAFS_UNSUPPORTED);
  const datafs_stat_options without_size = {};
  CHECK(datafs_stat_open(log, "c", DATAFS_FLOAT32, &without_size) == nullptr);
  CHECK(said("sizeof"));
}

TEST_CASE_METHOD(Both, "a log in C") {
  const datafs_log_options options = {.size = sizeof options, .reducers = "sum"};
  const datafs_log* log = own(datafs_log_open_with(dir, "log", "block/step", &options));
  datafs_stat* n = own(datafs_stat_open(log, "n", DATAFS_INT32, nullptr));
  const std::array edges = {0.0, 1.0, 2.0};
  const datafs_histogram* spread = own(datafs_histogram_open(log, "spread", edges.size(), edges.data(), nullptr));
  int failures = datafs_log_set_f64(log, "x", 1.5) + datafs_log_set_text(log, "phase", "hot");
  failures += datafs_histogram_add(spread, edges.size(), edges.data()) + datafs_log_end(log, "step");
  failures += datafs_log_set_i64(log, "x", 2) + datafs_stat_set_i64(n, 3) + datafs_log_end(log, "step");
  failures += datafs_log_end_row(log, 1, &n, &edges.back());
  double total = 0;
  failures += datafs_stat_so_far(n, "block", "median", &total);
  CHECK(total == 2.5);
  CHECK(datafs_stat_so_far(n, "block", "medain", &total) != 0);
  CHECK(said("medain"));
  failures += datafs_log_end(log, "block") + datafs_stat_latest(n, "block", nullptr, &total);
  CHECK(total == 5);
  CHECK(store.get<double>("log/block/x/sum") == 3.5);
  CHECK(store.get<std::vector<int>>("log/block/spread/sum") == std::vector{1, 2});
  const std::array<std::int64_t, 2> step = {0, 1};
  std::int64_t counter = 0;
  failures += datafs_log_rewind(log, step.size(), step.data()) + datafs_log_counter(log, "step", &counter);
  CHECK(counter == 1);
  CHECK(store.get<std::string>("log/step/phase") == "hot");
  CHECK(failures == 0);
}

TEST_CASE_METHOD(Both, "C adds whole rows from a directory") {
  const datafs::Store batch;
  const datafs_dir* columns = own(datafs::to_c(batch));
  batch.set("step", {10, 20});
  batch.set("val/x", {1.5, 3.5});
  const datafs_log* log = own(datafs_log_open(dir, "log", "block/step"));
  const datafs_dir* table = own(datafs_dir_open(dir, "table"));
  CHECK(datafs_log_end_rows(log, columns) + datafs_log_end(log, "block") + datafs_append_rows(table, columns) == 0);
  CHECK(store.get<double>("log/block/val/x/mean") == 2.5);
  batch.set("val/x", {1.5});
  CHECK(datafs_log_end_rows(log, columns) == DATAFS_WRONG_SHAPE);
  CHECK(store.get<std::vector<int>>("log/step/step") == std::vector{10, 20});
  batch.remove_all("val");
  batch.set("step", 30);
  CHECK(datafs_append_row(table, columns) == 0);
  CHECK(store.get<std::vector<int>>("table/step") == std::vector{10, 20, 30});
  CHECK(store.read("table/val/x").is_missing(2));

  batch.remove("step");
  batch.set("diverged", {not_a_number});
  batch.series<double>("rare").append_missing();
  CHECK(datafs_append_rows(table, columns) == 0);
  CHECK(datafs::detail::count_failed(store.read("table/diverged")) == 1);
  CHECK(store.read("table/rare").is_missing(3));
}

TEST_CASE_METHOD(Both, "weights and failed numbers in C") {
  const datafs_log* log = own(datafs_log_open(dir, "log", "block/step"));
  const datafs_stat_options options = {.size = sizeof options, .is_weight = 1};
  const std::array stats = {own(datafs_stat_open(log, "dt", DATAFS_FLOAT64, &options)),
                            own(datafs_stat_open(log, "x", DATAFS_FLOAT64, nullptr)),
                            own(datafs_stat_open(log, "y", DATAFS_FLOAT32, nullptr))};
  for (const auto& row : {std::array{3.0, 2.0, 1.0}, std::array{1.0, 6.0, std::nan("")}})
    CHECK(datafs_log_end_row(log, stats.size(), stats.data(), row.data()) == 0);
  CHECK(datafs_log_end(log, "block") == 0);
  CHECK(store.get<double>("log/block/x/mean") == 3);
  CHECK(datafs::detail::is_failed(store.get<double>("log/block/y/mean")));
}

TEST_CASE_METHOD(Both, "the tree, metadata and files in C") {
  const Scratch scratch;
  const std::string file = (scratch / "run.zip").string();
  const auto text_of = [&](datafs_array* array) { return std::string(datafs_array_text(own(array), 0, nullptr)); };
  const datafs_dir* a = own(datafs_dir_open(dir, "a"));
  int failures = datafs_append_text(a, "t", "one") + datafs_append_text(a, "t", "two") + datafs_truncate(a, "t", 1);
  failures += datafs_copy(dir, "a", "b") + datafs_rename(dir, "b/t", "b/u") + datafs_remove_all(dir, "a");
  failures += datafs_set_meta(dir, "b", "who", "12") + datafs_set_meta_json(dir, "b", "n", "[1, 2]");
  failures += datafs_write_file(dir, "notes.md", "a\0b", 3) + datafs_save(dir, file.c_str(), nullptr);
  CHECK(failures == 0);
  CHECK(datafs_set_f64(a, "x", 1) == DATAFS_REMOVED);

  const datafs_dir* back = own(datafs_load(file.c_str(), nullptr));
  CHECK(datafs::from_c(back).read_file("notes.md").size() == 3);
  CHECK(datafs_exists(back, "a") == 0);
  CHECK(datafs_is_directory(back, "b") == 1);
  CHECK(text_of(datafs_list(back, "")) == "b");
  CHECK(text_of(datafs_glob(back, "*/u")) == "b/u");
  CHECK(text_of(datafs_meta(back, "b", "who")) == "12");
  CHECK(text_of(datafs_meta(back, "b", nullptr)) == R"({"who": "12", "n": [1, 2]})");
  CHECK(datafs_meta(back, "b", "what") == nullptr);
  CHECK(datafs_autosave_open(dir, file.c_str(), nullptr) == nullptr);
  CHECK(datafs_error_code() == EEXIST);
  CHECK(said("if_exists to DATAFS_RESUME or DATAFS_REPLACE"));
}

TEST_CASE("advice in C names nothing of C++") {
  const Scratch scratch;
  write_bytes(scratch / "t.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n");
  CHECK(datafs_load((scratch / "t.csv").c_str(), nullptr) == nullptr);
  CHECK(said("the datafs program's option ragged reads"));
  datafs_set_error(EINVAL, "use datafs::unmount with force or datafs::unmount");
  CHECK(datafs_error() == std::string("use `datafs unmount --force` or `datafs unmount`"));
  const std::string padding(2030, 'x');
  datafs_set_error(EINVAL, (padding + "TextOptions::skip").c_str());
  CHECK(datafs_error() == padding + "the datafs progra");
}

}  // namespace
}  // namespace c_test
