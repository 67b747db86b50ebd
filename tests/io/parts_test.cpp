// Reading and writing values a few rows at a time, and finding nodes quickly.
#include <atomic>
#include <thread>

#include "datafs/io/archive.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/zip/zip.hpp"
#include "tests/support/support.hpp"

namespace {

constexpr std::size_t long_rows = 150'001;

Pinned long_columns() {
  std::vector<double> x(long_rows);
  std::vector<bool> flags(long_rows);
  std::vector<std::int32_t> counts(long_rows), pairs(2 * long_rows);
  std::vector<std::string> words(long_rows), ragged(long_rows), source(long_rows);
  std::vector<RowRange> gaps;
  for (std::size_t i = 0; i < long_rows; ++i) {
    x[i] = static_cast<double>(i) / 8;
    flags[i] = i % 3 == 0;
    pairs[2 * i] = static_cast<std::int32_t>(i);
    if (i % 7 == 0) gaps.push_back({i, i + 1});
    if (i % 7 == 0) continue;
    counts[i] = static_cast<std::int32_t>(i);
    words[i] = i % 100 < 50 ? "é\"" : std::to_string(i);
    ragged[i] = std::string(i == 70'001 ? 5000 : i % 3, 'r');
    source[i] = "runs/" + std::to_string(i / 1000) + ".zip";
  }
  return directory_of({Pinned::value("x", x), Pinned::value("flags", flags),
                       Pinned::value("counts", Array(counts).with_missing(gaps)),
                       Pinned::value("pairs", Array(pairs).reshaped({long_rows, 2})),
                       Pinned::value("words", Array(words).with_missing(gaps)), Pinned::value("ragged", ragged),
                       Pinned::value("source", source)});
}

void check_parts(const Pinned& lazy, const Array& expected) {
  INFO(lazy.name);
  for (const auto& [begin, end] : std::vector<RowRange>{
           {0, 3}, {0, 65536}, {65536, 131072}, {2047, 2049}, {70'000, 70'003}, {5, 5}, {149'990, 999'999}})
    CHECK(bool(lazy.source->rows(begin, end) == expected.slice(begin, end)));
  CHECK(lazy.missing_rows() == expected.missing_rows());
}

// It refuses to be read whole.
struct OnlyInParts : Source {
  explicit OnlyInParts(Array array) : array(std::move(array)) {}
  Outline outline() const override { return {array.dtype(), array.shape()}; }
  std::vector<RowRange> missing_rows() const override { return array.missing_rows(); }
  Array elements() const override { throw std::logic_error("it was read whole"); }
  Array rows(std::size_t begin, std::size_t end) const override { return array.slice(begin, end); }
  bool reads_in_part() const override { return true; }
  Array array;
};

std::string snapshot_bytes(const Pinned& dir, bool compress) {
  StringSink sink;
  write_as(*find_format(".zip"), dir, {.compress = compress}, sink);
  return sink.text;
}

}  // namespace

TEST_CASE("long values of every kind are read in part, from every form") {
  const Scratch scratch;
  const Pinned columns = long_columns();
  save(columns, scratch / "stored.zip");
  save(columns, scratch / "packed.zip", {.compress = true});
  save(columns, scratch / "folder");
  const Store job;
  Autosave autosave(job, scratch / "running.zip");
  for (const Pinned& column : columns.children) job.set(column.name, column.array);
  autosave.flush();
  for (const std::string form : {"stored.zip", "packed.zip", "folder", "running.zip"}) {
    INFO(form);
    for (const Pinned& lazy : load_pinned(scratch / form).children) {
      const bool is_short_and_deflated = form == "packed.zip" && (lazy.name == "flags" || lazy.name == "counts");
      CHECK(lazy.source->reads_in_part() != is_short_and_deflated);
      check_parts(lazy, columns.find(lazy.name)->array);
    }
  }
  CHECK(detail::stored_zip_size(columns) == fs::file_size(scratch / "stored.zip"));
}

TEST_CASE("a part of a member is verified by its blocks, or else by all of the member") {
  const Scratch scratch;
  const Pinned x = long_columns().children.front();
  const std::string sound = snapshot_bytes(directory_of({x}), false);
  const std::size_t data = sound.find("\x93NUMPY");
  const auto opened = [&](std::initializer_list<std::size_t> flipped) {
    std::string bytes = sound;
    for (const std::size_t at : flipped) bytes[at] ^= 1;
    write_bytes(scratch / "a.zip", bytes);
    return load_pinned(scratch / "a.zip/x");
  };
  const std::size_t row_100000 = data + 128 + 800'000, last_sum = data - 1;

  const Pinned damaged = opened({row_100000});
  CHECK(bool(damaged.source->rows(0, 65536) == x.array.slice(0, 65536)));
  CHECK(error_of([&] { damaged.source->rows(100'001, 100'002); }).code() == Errc::damaged);
  CHECK(!check_file(scratch / "a.zip").problems.empty());
  // As in a file that has no checksums of blocks.
  CHECK(error_of([&] { opened({row_100000, last_sum}).source->rows(0, 3); }).code() == Errc::damaged);
  for (const std::size_t sum : {last_sum, last_sum - 4}) check_parts(opened({sum}), x.array);
  CHECK(check_file(scratch / "a.zip").problems.empty());
}

TEST_CASE("a part of a deflated member is verified too") {
  const Scratch scratch;
  const Pinned x = long_columns().children.front();
  std::string bytes = snapshot_bytes(directory_of({x}), true);
  bytes[bytes.size() - 1000] ^= 1;
  write_bytes(scratch / "a.zip", bytes);
  const Pinned damaged = load_pinned(scratch / "a.zip/x");
  CHECK(bool(damaged.source->rows(0, 3) == x.array.slice(0, 3)));
  CHECK(error_of([&] { damaged.source->rows(long_rows - 1, long_rows); }).code() == Errc::damaged);
}

TEST_CASE("writers take long values in parts, and give the same bytes") {
  const Pinned columns = long_columns();
  Pinned lazy = columns;
  for (Pinned& column : lazy.children) column.source = std::make_shared<OnlyInParts>(std::exchange(column.array, {}));
  for (const bool compress : {false, true})
    CHECK(bool(snapshot_bytes(lazy, compress) == snapshot_bytes(columns, compress)));
  for (const TextStyle style : {TextStyle::csv, TextStyle::json}) {
    StringSink sink;
    write_text(table(lazy), {style}, sink);
    const std::string whole = header_text(table(columns), {style}) + rows_text(table(columns), {style});
    CHECK(bool(sink.text == whole + (style == TextStyle::json ? "\n]\n" : "")));
  }
}

TEST_CASE("a format's Source that reads in part is never read whole") {
  register_format({.extension = ".parts", .read = [](const InputFile&) {
                     const auto source = std::make_shared<OnlyInParts>(long_columns().find("counts")->array);
                     return directory_of({{.name = "counts", .kind = Kind::value, .source = source}});
                   }});
  const Scratch scratch;
  write_bytes(scratch / "a.parts", "");
  const Pinned lazy = load_pinned(scratch / "a.parts/counts");
  CHECK(lazy.source->reads_in_part());
  check_parts(lazy, long_columns().find("counts")->array);
}

TEST_CASE("find gives nothing for a path that is not there, and still reports damage") {
  const Scratch scratch;
  const Store run;
  run.set("params/lr", 0.5);
  run.write_file("notes.json", R"({"a": 1})");
  save(run, scratch / "a.zip");
  write_bytes(scratch / "cut.zip", read_bytes(scratch / "a.zip").substr(0, 100));
  Files files;
  CHECK(files.find(scratch / "a.zip/params/lr").value().elements().as<double>() == 0.5);
  CHECK(files.find(scratch / "a.zip/params/../notes.json/a").value().elements().as<int>() == 1);
  for (const char* absent : {"a.zip/log", "a.zip/params/lr/x", "a.zip/notes.json/b", "b.zip/params", "a.zip/../b.zip"})
    CHECK(!files.find(scratch / absent));
  CHECK(error_of([&] { files.find(scratch / "cut.zip/params"); }).code() == Errc::damaged);
}

TEST_CASE("a glob finds the same in closed, running and other runs") {
  const Scratch scratch;
  const Store run, job;
  run.set("log/stepper/E", 1);
  save(run, scratch / "2.zip");
  run.set("log/step/E", 1);
  save(run, scratch / "1.zip");
  save(run, scratch / "10.zip");
  Autosave autosave(job, scratch / "3.zip");
  job.set("log/step/E", 1);
  autosave.flush();
  Names warnings;
  Files files({.warn = [&](const std::string& warning) { warnings.push_back(warning); }});
  files.start_in_folder(scratch.path);
  CHECK(files.glob("*.zip/log/step") == Names{"1.zip/log/step", "3.zip/log/step", "10.zip/log/step"});
  CHECK(warnings == Names{"there is no '2.zip/log/step', so that run is left out"});
  CHECK(files.glob("1*/log/step/E").size() == 2);
  job.remove_all("log");
  autosave.flush();
  CHECK(files.glob("*.zip/log/step").size() == 2);
}

TEST_CASE("threads share a followed run, and each hears of what is new") {
  const Scratch scratch;
  const Store job;
  Autosave autosave(job, scratch / "a.zip");
  job.append("E", 1.0);
  autosave.flush();
  Files files;
  const std::uint64_t first = files.refresh(scratch / "a.zip");
  job.append("E", 2.0);
  autosave.flush();
  std::atomic<int> right = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 25; ++i) {
        Files own = files.for_another_thread({});
        right +=
            own.refresh(scratch / "a.zip") != first && own.open(scratch / "a.zip/E").elements().rows() == 2 ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 100);
}

TEST_CASE("a sidecar reads the same in its usual layout and in any other") {
  const Store store;
  store.set("a b", {1.5, 2.5});
  store.set("grid", Array(std::vector<int>(6)).reshaped({2, 3}));
  store.set("below/n", 3);
  store.write_file("notes", "text");
  store.set_meta("", "title", "ends in a comma,");
  store.set_meta("a b", "nested", Meta::Object{{"empty", Meta::Object()}, {"nan", not_a_number}});
  store.set_meta("notes", "braces", "}},\n");
  const std::string usual = detail::write_sidecar(detail::sidecar_of(store.pin()));
  detail::MetaCache metas;
  for (const std::string& text : {usual, usual, ' ' + usual})
    CHECK(detail::write_sidecar(detail::parse_sidecar(text, &metas)) == usual);
  for (std::size_t size = 0; size + 2 < usual.size(); ++size)
    CHECK(error_of([&] { detail::parse_sidecar(usual.substr(0, size), &metas); }).code() == Errc::malformed);
}

TEST_CASE("a short value does not keep the rest of its archive in memory") {
  const Scratch scratch;
  const Store run;
  run.set("a", 1.0);
  run.set("b", 2.0);
  save(run, scratch / "a.zip");
  const Pinned a = load_pinned(scratch / "a.zip/a");
  const Array first = a.elements(), second = a.elements();
  CHECK(static_cast<const void*>(first.bytes().data()) != second.bytes().data());
}
