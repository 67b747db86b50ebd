#include "datafs/job/detail/restart.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/text.hpp"
#include "datafs/job/detail/rank_file.hpp"

namespace datafs::detail {
namespace {

// By the rank that wrote it, what `look` says of each file of a stretch.
std::vector<Meta> survey(Agreement& ranks, const fs::path& folder, const JobStretch& stretch,
                         const std::function<Meta(const RankFile&)>& look) {
  const std::vector<std::string> shared = ranks.share("open", [&] {
    Meta::List found;
    for (int file = ranks.rank(); file < stretch.ranks; file += ranks.size())
      found.push_back(look(RankFile(folder / stretch.file_of(file))));
    return to_json(found);
  });
  std::vector<Meta> all(static_cast<std::size_t>(stretch.ranks));
  for (std::size_t reader = 0; reader < shared.size(); ++reader) {
    const Meta found = parse_json(shared[reader]);
    for (std::size_t i = 0; i < found.size(); ++i) all.at(reader + i * shared.size()) = found.list()[i];
  }
  return all;
}

Meta checkpoints_in(const RankFile& file) {
  Meta::List serials;
  for (const Pinned& checkpoint : file.checkpoints) serials.emplace_back(checkpoint_serial(checkpoint));
  return Meta::Object{{"serials", serials}, {"is_at_start", file.is_at_start}, {"holds_rows", file.holds_rows}};
}

// No rank is ever more than one checkpoint ahead, so only a kill during the first leaves none in common.
std::optional<std::uint64_t> newest_in_all(const std::vector<Meta>& files, const JobStretch& stretch) {
  const auto ahead = std::ranges::find(files, Meta(false), [](const Meta& file) { return file["is_at_start"]; });
  const Meta::List& serials = (ahead != files.end() ? *ahead : files.front())["serials"].list();
  auto behind = files.begin();
  for (auto serial = serials.rbegin(); serial != serials.rend(); ++serial) {
    behind = std::ranges::find_if(
        files, [&](const Meta& file) { return std::ranges::count(file["serials"].list(), *serial) == 0; });
    if (behind == files.end()) return serial->as<std::uint64_t>();
  }
  if (ahead == files.end()) return std::nullopt;
  const auto described = [&](auto file) {
    return fmt::format("{} has {}", stretch.file_of(static_cast<int>(file - files.begin())),
                       to_json((*file)["serials"]));
  };
  fail(Errc::damaged, "its files have no checkpoint in common, as if copied at different times: {}, and {}",
       described(ahead), described(behind));
}

Meta verified_blocks(const Pinned& checkpoint) {
  for_each_value_below(checkpoint, [](const Path&, const Pinned& value) {
    if (!value.is_series) value.elements();
  });
  return describe_blocks(checkpoint);
}

// Readers need them all, so a job that went on without one would write rows that nobody can read.
void require_files(Agreement& ranks, const fs::path& folder, const JobStretch& stretch) {
  ranks.together("open", [&] {
    for (int file = ranks.rank(); file < stretch.ranks; file += ranks.size()) {
      try {
        RankFile(folder / stretch.file_of(file)).checkpoint(stretch.checkpoint.value());
      } catch (const Error& error) {
        throw Error(error.code(), "read", error.path(),
                    fmt::format("{}; restore it, or give up stretch {}: move its files out of the folder, and delete "
                                "its entry from {}",
                                error.reason(), stretch.number, manifest_name));
      }
    }
  });
}

}  // namespace

Restart find_restart(Agreement& ranks, const fs::path& folder, Manifest stretches) {
  Restart restart;
  while (!stretches.empty() && !stretches.back().checkpoint) {
    const std::vector<Meta> files = survey(ranks, folder, stretches.back(), checkpoints_in);
    restart.holds_rows = std::ranges::any_of(files, [](const Meta& file) { return file["holds_rows"].as<bool>(); });
    stretches.back().checkpoint = newest_in_all(files, stretches.back());
    if (!stretches.back().checkpoint) stretches.pop_back();
  }
  restart.saved.stretches = std::move(stretches);
  if (restart.saved.stretches.empty()) return restart;
  for (std::size_t i = 0; i + 1 < restart.saved.stretches.size(); ++i)
    require_files(ranks, folder, restart.saved.stretches[i]);
  const auto look = [&](const RankFile& file) { return verified_blocks(file.checkpoint(restart.saved.serial())); };
  restart.saved.blocks = Decomposition(survey(ranks, folder, restart.saved.stretches.back(), look));
  return restart;
}

}  // namespace datafs::detail
