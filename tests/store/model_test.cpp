// Seeded random operations, against a trivial model and against the real std::filesystem.
#include <map>
#include <random>
#include <set>

#include "tests/support/support.hpp"

namespace {

using Cells = std::vector<std::optional<int>>;

Cells cells_of(const Array& array) {
  Cells cells;
  for (std::size_t i = 0; i < array.size(); ++i)
    cells.push_back(array.is_missing(i) ? std::nullopt : std::optional(array.numbers<int>()[i]));
  return cells;
}

std::map<std::string, std::string> contents(const Dir& store) {
  std::map<std::string, std::string> all;
  for (const DirEntry& entry : store.recursive_directory_iterator())
    all[entry.path.string()] = entry.is_directory() ? "/" : store.read_file(entry.path);
  return all;
}

std::map<std::string, std::string> contents(const fs::path& folder) {
  std::map<std::string, std::string> all;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    all[entry.path().lexically_relative(folder)] = entry.is_directory() ? "/" : read_bytes(entry);
  return all;
}

}  // namespace

TEST_CASE("values do as vectors do") {
  std::mt19937 random(GENERATE(1, 2, 3, 4));
  const auto below = [&](std::size_t n) { return random() % n; };
  const Scratch scratch;
  Store store;
  std::vector<std::pair<std::string, Cells>> model;
  std::vector<std::pair<Array, Cells>> held;
  for (int step = 0; step < 3000; ++step) {
    const std::string name(1, static_cast<char>('a' + below(5)));
    const std::string other(1, static_cast<char>('a' + below(5)));
    const auto find = [&](const std::string& key) {
      return std::ranges::find_if(model, [&](const auto& entry) { return entry.first == key; });
    };
    if (find(name) == model.end()) model.emplace_back(name, Cells());
    const auto series = store.series<int>(name);
    Cells& cells = find(name)->second;
    const std::size_t n = below(cells.size() + 2);
    switch (below(14)) {
      case 0:
        series.append_missing(n % 3);
        cells.resize(cells.size() + n % 3);
        break;
      case 1:
        series.truncate(n);
        cells.resize(std::min(n, cells.size()));
        break;
      case 2:
        store.set(name, {step, 1});
        cells = {step, 1};
        break;
      case 3: held.emplace_back(series.read(), cells); break;
      case 4:
        store.remove(name);
        model.erase(find(name));
        break;
      case 5:
        if (n < cells.size()) cells[n] = store.edit<int>(name)[n] = step;
        break;
      case 6:
        if (name == other) break;
        store.copy(name, other, CopyOptions::overwrite_existing);
        if (Cells copy = cells; find(other) == model.end()) {
          model.emplace_back(other, copy);
        } else {
          find(other)->second = copy;
        }
        break;
      case 7: {
        const Cells part(cells.begin() + static_cast<int>(std::min(n / 2, cells.size())),
                         cells.begin() + static_cast<int>(std::min(n, cells.size())));
        series.append(series.read().slice(n / 2, n));
        cells.insert(cells.end(), part.begin(), part.end());
        break;
      }
      case 8:
        if (step % 8 != 0) break;
        save(store, scratch / "m.zip", {.compress = step % 16 == 0});
        store = load(scratch / "m.zip");
        break;
      default:
        series.append(step);
        cells.emplace_back(step);
        break;
    }
    const Pinned now = store.pin();
    REQUIRE(std::ranges::equal(now.children, model, [](const Pinned& a, const auto& b) {
      return a.name == b.first && cells_of(a.elements()) == b.second;
    }));
  }
  CHECK(std::ranges::all_of(held, [](const auto& it) { return cells_of(it.first) == it.second; }));
}

TEST_CASE("the operations of std::filesystem do as the real ones do") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const auto any_path = [&] {
    std::string path(1, "abc"[random() % 3]);
    for (auto more = random() % 3; more > 0; --more) path += {'/', "abc"[random() % 3]};
    return path;
  };
  const Scratch disk;
  const Store store;
  std::set<std::pair<unsigned, bool>> outcomes;
  for (int step = 0; step < 2500; ++step) {
    const std::string p = any_path();
    const std::string q = any_path();
    const auto operation = static_cast<unsigned>(random() % 10);
    CAPTURE(step, operation, p, q);
    std::error_code ours;
    std::error_code theirs;
    switch (operation) {
      case 0: REQUIRE(store.create_directory(p, ours) == fs::create_directory(disk / p, theirs)); break;
      case 1: REQUIRE(store.create_directories(p, ours) == fs::create_directories(disk / p, theirs)); break;
      case 2: REQUIRE(store.remove(p, ours) == fs::remove(disk / p, theirs)); break;
      case 3: REQUIRE(store.remove_all(p, ours) == fs::remove_all(disk / p, theirs)); break;
      case 4:
        store.rename(p, q, ours);
        fs::rename(disk / p, disk / q, theirs);
        break;
      case 5: REQUIRE(store.exists(p, ours) == fs::exists(disk / p, theirs)); break;
      case 6: REQUIRE(store.is_directory(p, ours) == fs::is_directory(disk / p, theirs)); break;
      case 7: REQUIRE(store.is_empty(p, ours) == fs::is_empty(disk / p, theirs)); break;
      case 8: {
        if (q.starts_with(p + '/') || p.starts_with(q + '/'))
          continue;  // where the real one never ends, or races itself
        const auto options =
            std::array{CopyOptions::none, CopyOptions::skip_existing, CopyOptions::overwrite_existing}[random() % 3];
        const auto before = contents(store);
        // Within a tree, the real one puts a file into a directory of its name, where cp and datafs refuse.
        if (std::ranges::any_of(before, [&](const auto& it) {
              return it.first.starts_with(p + '/') && it.second != "/" &&
                     store.is_directory(q + it.first.substr(p.size()));
            }))
          continue;
        store.copy(p, q, options, ours);
        fs::copy(disk / p, disk / q, options | CopyOptions::recursive, theirs);
        REQUIRE(static_cast<bool>(ours) == static_cast<bool>(theirs));
        if (!ours) break;
        // The real one stops half way, at whichever fault it meets first.
        REQUIRE((contents(store) == before));
        theirs = ours;
        fs::remove_all(disk.path);
        fs::create_directory(disk.path);
        for (const auto& [path, bytes] : before)
          if (bytes == "/") {
            fs::create_directory(disk / path);
          } else {
            write_bytes(disk / path, bytes);
          }
        break;
      }
      default:
        if (!store.is_directory(Path(p).parent_path()) || store.is_directory(p)) continue;
        store.write_file(p, std::to_string(step));
        write_bytes(disk / p, std::to_string(step));
    }
    REQUIRE(ours.message() == theirs.message());
    REQUIRE((contents(store) == contents(disk.path)));
    outcomes.emplace(operation, static_cast<bool>(ours));
  }
  CHECK(outcomes.size() >= 17);
}
