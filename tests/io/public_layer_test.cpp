#include <fcntl.h>

#include <future>

#include "datafs/io/archive.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/io/disk/disk.hpp"
#include "datafs/query/follow.hpp"
#include "tests/support/support.hpp"

TEST_CASE("a registered format is read by name, and stays a plain file in its folder") {
  const Scratch scratch;
  register_format({.extension = ".size",
                   .read = [](const InputFile& file) { return Pinned::value("", file.size()); },
                   .gives = Kind::value});
  write_bytes(scratch / "a.SIZE", "12345");
  CHECK(load_pinned(scratch / "a.SIZE").elements().as<int>() == 5);
  CHECK(load(scratch.path).read_file("a.SIZE") == "12345");
  CHECK(error_of([&] { save(Store(), scratch / "b.size"); }).code() == Errc::unsupported);
  for (const char* taken : {".csv", ".ZIP", "size", "."})
    CHECK(error_of([&] { register_format({.extension = taken, .text = TextStyle::tsv}); }).code() == Errc::bad_name);
}

TEST_CASE("a format's Source gives one answer by every route, or an error that names the file") {
  // The file's text says how it errs. It is meant to give 4, missing, 8.
  struct Column : Source {
    explicit Column(std::string_view way) : way(way) {}
    Outline outline() const override { return {DType::int32, {way == "short" ? 2U : 3U}}; }
    std::vector<RowRange> missing_rows() const override { return way == "listed" ? gap : std::vector<RowRange>(); }
    Array elements() const override {
      if (way == "throws") throw std::runtime_error("bad frame");
      const Array numbers(std::vector{4, way == "not blank" ? 5 : 0, 8});
      return way == "listed" ? numbers : numbers.with_missing(gap);
    }
    std::string way;
    std::vector<RowRange> gap = {{1, 2}};
  };
  register_format({.extension = ".lazy", .read = [](const InputFile& file) {
                     return directory_of(
                         {{.name = "x", .kind = Kind::value, .source = std::make_shared<Column>(file.bytes())}});
                   }});
  const Scratch scratch;
  const fs::path path = scratch / "run.lazy";
  for (const char* way : {"listed", "marked"}) {
    write_bytes(path, way);
    save(load_pinned(path), scratch / "copy.zip");
    for (const fs::path& route : {path, scratch / "copy.zip"}) CHECK(text(table(load_pinned(route))) == "x|4|NaN|8|");
  }
  for (const char* way : {"short", "throws", "not blank"}) {
    write_bytes(path, way);
    CHECK(says(error_of([&] { text(table(load_pinned(path))); }), "run.lazy/x"));
    CHECK(check_file(path).problems.size() == 1);
  }
}

TEST_CASE("every format that is written and read gives a table back") {
  const Scratch scratch;
  const Store store;
  store.set("a", {1.5, 2.5});
  store.set("b", {3.5, not_a_number});
  int tried = 0;
  for (const Format* format : formats()) {
    if (!format->read || !format->is_written() || format->gives != Kind::directory) continue;
    if (format->text == TextStyle::bare) continue;  // which has no names
    INFO(format->extension);
    const fs::path path = scratch / ("table" + format->extension);
    save(store, path);
    CHECK(text(table(load(path))) == text(table(store)));
    ++tried;
  }
  CHECK(tried >= 4);
}

TEST_CASE("a cancelled save leaves the old file and nothing else") {
  const Scratch scratch;
  register_format({.extension = ".cancelled", .write = [](const Pinned&, const SaveOptions&, Sink& sink) {
                     CHECK(cancel_saves());
                     sink.write("new");
                   }});
  write_bytes(scratch / "a.cancelled", "old");
  CHECK(error_of([&] { save(Store(), scratch / "a.cancelled"); }).code() == std::errc::operation_canceled);
  CHECK(read_bytes(scratch / "a.cancelled") == "old");
  CHECK(std::distance(fs::directory_iterator(scratch.path), {}) == 1);
  CHECK(!cancel_saves());
  CHECK_NOTHROW(save(Store(), scratch / "later.zip"));
}

TEST_CASE("a follower gives each row once, through folds, and starts anew after a cut") {
  const Scratch scratch;
  const Store store;
  store.set("log/x", {1, 2, 3});
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1)});
  Follower follower({.paths = {scratch / "run.zip/log"}}, 2);
  const auto news = [&] {
    const Follower::News got = follower.poll();
    return (got.anew ? "anew " : "") + rows_text(got.rows);
  };
  CHECK(news() == "anew 2\n3\n");
  CHECK(news().empty());
  store.append("log/x", 4);
  autosave.flush();
  CHECK(news() == "4\n");
  store.append("log/x", 5);
  autosave.fold();
  CHECK(news() == "5\n");
  store.truncate("log/x", 1);
  autosave.flush();
  CHECK(news() == "anew 1\n");
  store.set("log/x", {1, 2, 0});
  autosave.flush();
  CHECK(news() == "2\n0\n");
  store.set("log/x", {1, 20, 0, 5});
  autosave.flush();
  CHECK(news() == "anew 0\n5\n");
}

TEST_CASE("a follower computes only the new rows, which see the earlier ones") {
  const Scratch scratch;
  const Store store;
  store.set("log/x", {1, 2, 4, 8});
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1)});
  Follower follower(
      {.paths = {scratch / "run.zip/log"}, .calc = {{"d", "diff(x)"}}, .where = "x % 3 != 0", .columns = {"d"}}, 2);
  const auto news = [&] {
    autosave.flush();
    const Follower::News got = follower.poll();
    return (got.anew ? "anew " : "") + rows_text(got.rows);
  };
  CHECK(news() == "anew 2\n4\n");
  CHECK(news().empty());
  for (const int x : {9, 14}) store.append("log/x", x);
  CHECK(news() == "5\n");
  store.set("log/y", {0, 0, 0, 0, 0, 0, 0});
  store.append("log/x", 20);
  autosave.fold();
  CHECK(news() == "6\n");
  store.set("log/x", {1, 2, 4, 8, 9, 14, 22});
  CHECK(news() == "anew 5\n8\n");
}

TEST_CASE("a follower goes on when a later line widens a column's type") {
  const Scratch scratch;
  write_bytes(scratch / "log.csv", "x,y\n1,\n2,3\n");
  Follower follower({.paths = {scratch / "log.csv"}});
  CHECK(follower.poll().rows.rows() == 2);
  write_bytes(scratch / "log.csv", "x,y\n1,\n2,3\n2.5,0.5\n");
  const Follower::News news = follower.poll();
  CHECK((!news.anew && rows_text(news.rows) == "2.5\t0.5\n"));
}

TEST_CASE("a background error goes to the callback") {
  const Scratch scratch;
  std::promise<std::string> heard;
  std::once_flag once;
  const auto hear = [&](const std::exception& error) { std::call_once(once, [&] { heard.set_value(error.what()); }); };
  static struct Failing final : detail::Disk {
    void sync(const detail::Fd& /*file*/) override { detail::fail(std::errc::io_error, "it has failed"); }
  } failing;
  const Store store;
  const Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::milliseconds(1), .on_error = hear});
  detail::use_disk(&failing);
  store.append("x", 1);
  CHECK(heard.get_future().get().starts_with("cannot autosave to"));
  detail::use_disk(nullptr);
}

TEST_CASE("a query reads a store in memory, whole or in parts") {
  const Store store;
  store.set("a/params/T", 1.5);
  store.set("a/log/x", {1, 2});
  store.set("b/params/T", 2);
  store.set("b/log/x", {0.5});
  store.set("b/log/note", {"hot"});
  Files files({.warn = [](const std::string&) {}});
  files.start_in_tree(store.pin());
  Query query{.paths = files.glob("*/log"), .with = {"params"}};
  const Table whole = query_table(files, query), outline = query_outline(files, query);
  CHECK(text(whole) == "source x T note|a/log 1 1.5 |a/log 2 1.5 |b/log 0.5 2 hot|");
  CHECK(outline.rows() == 0);
  const Table first = query_part(files, query, 0, outline);
  CHECK(first.column("x").dtype() == DType::float64);
  CHECK(differences(stack({first, query_part(files, query, 1, outline)}).to_directory(), whole.to_directory()).empty());
  query.sort = {"x"};
  CHECK(error_of([&] { query_outline(files, query); }).code() == std::errc::invalid_argument);
}

TEST_CASE("relative paths can start in another folder") {
  const Scratch scratch;
  const Store store;
  store.set("x", 3);
  save(store, scratch / "run.zip");
  Files files;
  files.start_in_folder(scratch.path);
  CHECK(files.glob("*.zip/x") == std::vector<std::string>{"run.zip/x"});
  CHECK(files.open("run.zip/x").elements().as<int>() == 3);
  CHECK(text(query_status(files, {"run.zip/x"}).select({"state"})) == "state|finished|");
}
