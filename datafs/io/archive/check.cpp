#include "datafs/io/archive.hpp"

#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/roles_in_words.hpp"
#include "datafs/io/disk/cancellable.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/journal/version3/checkpoint.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/ranks/reading.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {

using namespace detail;

namespace {

class Checker {
 public:
  Checker(const LoadOptions& options, const Progress& progress)
      : import_(options), progress_(progress ? progress : [](std::size_t, std::size_t) {}) {}

  std::optional<Run> run;  // of a zip that opens
  Outcome job;             // of a job's folder

  CheckResult check(const fs::path& path) {
    const SplitPath split = split_path(path);
    const bool whole_zip = !split.is_folder && split.inner.empty() && is_run_file(path);
    if (split.inner.empty() && is_in_job(split)) {
      result_.sound = open_checked_job(path);
    } else {
      result_.sound = whole_zip ? open_run(path) : open_explained(path);
    }
    if (split.is_folder && split.inner.empty() && !is_in_job(split))
      attempt(path, [&] { refuse_job_without_manifest(path); });
    if (!keep_sound(result_.sound, {}, 0)) {
      result_.sound = {};
      result_.left_out = {"everything"};
    }
    if (run && run->has_journal()) attempt(path, [&] { verify_earlier_instants(); });
    if (understood_->count == 1) result_.understood = understood_->lines;
    if (result_.understood.empty()) attempt(path, [&] { result_.roles = roles_in_words(result_.sound); });
    return std::move(result_);
  }

 private:
  // What the readers of text say. It counts only if there was just one.
  struct Understood {
    std::size_t count = 0;
    std::vector<std::string> lines;
  };

  Pinned open_explained(const fs::path& path) {
    Import import = import_;
    const auto explain = [kept = std::weak_ptr(understood_)](std::vector<std::string> lines) {
      const std::shared_ptr<Understood> understood = kept.lock();
      if (!understood) return;
      ++understood->count;
      understood->lines = std::move(lines);
    };
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) import.explain = explain;
    return Resolver(import).open(path, OpenAs::data);
  }

  void refuse_job_without_manifest(const fs::path& folder) const {
    const fs::path first = folder / JobStretch().file_of(0);
    if (is_run_file(first) && checkpoint_serial(Run(disk_file(first, import_), import_).tree()) != 0)
      fail(Errc::damaged, "it has the files of a job, but not its {}", manifest_name);
  }

  Pinned open_checked_job(const fs::path& folder) {
    Pinned joined;
    const bool opens = attempt(folder, [&] {
      Manifest whole;
      Pinned unjoined{.name = "unjoined"};
      const Manifest manifest = read_manifest(folder).value_or(Manifest());
      for (const JobStretch& stretch : manifest) {
        if (check_stretch(folder, stretch, unjoined)) whole.push_back(stretch);
      }
      joined = result_.left_out.empty() ? open_explained(folder) : open_job(folder, whole, import_);
      if (result_.left_out.empty()) job = job_outcome(folder);
      if (!unjoined.children.empty()) joined.children.push_back(std::move(unjoined));
    });
    if (!opens) result_.left_out = {"everything"};
    return joined;
  }

  // Whether its files can be joined. A sum over some ranks would pass for one over all, so otherwise they stay apart.
  bool check_stretch(const fs::path& folder, const JobStretch& stretch, Pinned& unjoined) {
    std::vector<Pinned> ranks;
    for (int rank = 0; rank < stretch.ranks; ++rank) {
      const fs::path file = folder / stretch.file_of(rank);
      attempt(file, [&] {
        if (std::error_code ignored; !fs::exists(file, ignored))
          fail_rank_file_is_missing(stretch.file_of(rank), stretch.ranks);
        CheckResult own = Checker(*import_.options, progress_).check(file);
        for (const std::string& problem : own.problems) note(problem);
        result_.has_journal = result_.has_journal || own.has_journal;
        ranks.emplace_back(std::move(own.sound)).name = file.stem();
      });
    }
    if (result_.problems.empty() ||
        (std::ssize(ranks) == stretch.ranks && attempt(folder, [&] { open_job(folder, {stretch}, import_); })))
      return true;
    std::erase_if(ranks, [](const Pinned& rank) { return rank.children.empty(); });
    std::ranges::move(ranks, std::back_inserter(unjoined.children));
    result_.left_out.push_back(
        fmt::format("the whole of stretch {}, whose ranks are apart in 'unjoined'", stretch.number));
    return false;
  }

  void note(const std::string& problem) {
    if (noted_.insert(problem).second) result_.problems.push_back(problem);
  }

  template <class Work>
  bool attempt(const std::string& label, Work work) try {
    doing("read", label, work);
    return true;
  } catch (const Error& error) {
    note(printable(fmt::format("{}: {}", error.path(), error.reason())));
    return false;
  }

  // A sidecar that makes no sense is as good as damaged: the values beside it can be saved without it.
  static void verify(const File& file, bool is_sidecar) try {
    if (is_sidecar) parse_sidecar(file.open().all().view());
    if (!is_sidecar) file.verify();
  } catch (const Error& error) {
    if (!is_sidecar || error.code() != Errc::unsupported) throw;
  }

  // The members whose checksums are right. A value whose member is not stays in its place, as one that cannot be read.
  std::vector<ZipMember> verified(const ZipArchive& zip) {
    std::vector<ZipMember> members;
    for (const ZipMember& member : zip.members) {
      progress_(static_cast<std::size_t>(&member - zip.members.data()), zip.members.size());
      const bool is_sidecar = Path(member.name).filename() == sidecar_name;
      const bool sound = attempt(member.file->label(), [&] { verify(*member.file, is_sidecar); });
      if (sound || !is_sidecar) {
        members.push_back(member);
      } else {
        note(printable(fmt::format("{}: so its directory's order, metadata and marks of missing rows are lost",
                                   member.file->label())));
      }
    }
    return members;
  }

  // The members of the snapshot, found without their list if that is lost.
  ZipArchive members_in(const FilePtr& file) {
    FilePtr snapshot = file;
    try {
      snapshot = Run::snapshot_in(file, import_);
      return open_zip(snapshot, import_);
    } catch (const Error&) {
      return salvage_zip(snapshot, import_);
    }
  }

  Pinned open_run(const fs::path& path) {
    const FilePtr file = doing("read", path.string(), [&] { return disk_file(path, import_); });
    const bool opens = attempt(path, [&] { run.emplace(file, import_); });
    const ZipArchive zip = opens ? run->zip() : members_in(file);
    const std::vector<ZipMember> members = verified(zip);
    Import lenient = inside(*file, import_);
    lenient.salvaging = members.size() != zip.members.size();
    Pinned tree = import_folder(archive_of(members, *file, import_).root, lenient);
    result_.has_journal = opens ? run->has_journal() : has_journal(path) || version3::open_journal(path) != nullptr;
    // The journal counts nodes in their order, which only the sidecars know.
    if (lenient.salvaging) {
      if (result_.has_journal) note(path.string() + ": its journal cannot be applied without that");
      return tree;
    }
    attempt(path, [&] {
      if (!opens) run = Run::salvaged(file, import_, zip, tree);
      if (run->problem()) note(path.string() + ": " + *run->problem());
      tree = run->tree();
    });
    return tree;
  }

  void verify_earlier_instants() {
    const Instants<Pinned> instants = run->instants();
    for (const auto& checkpoint : instants.checkpoints) verify_pieces(checkpoint.tree);
    if (instants.last_whole) verify_pieces(*instants.last_whole);
  }

  static void verify_pieces(const Pinned& node) {
    if (const auto* value = dynamic_cast<const SavedValue*>(node.source.get())) value->verify();
    for (const Pinned& child : node.children) verify_pieces(child);
  }

  static void read_through(const Pinned& value) {
    constexpr std::size_t batches_at_once = 16;
    const Outline outline = value.outline();
    const std::size_t batch = batches_at_once * rows_per_batch(outline);
    if (value.source && outline.rows() > batch && count_of(outline.shape) != 0 && value.source->reads_in_part()) {
      for (std::size_t row = 0; row < outline.rows(); row += batch) value.source->rows(row, row + batch);
    } else if (outline.shape != value.elements().shape()) {
      fail(Errc::damaged, "it has changed since it was opened");
    }
  }

  bool keep_sound(Pinned& node, const Path& path, std::size_t depth) {
    progress_(++values_, 0);
    if (!node.is_directory())
      return attempt(node.name, [&] {
        if (const auto stored = node.source ? stored_numbers(*node.source, 0) : std::nullopt)
          return doing("read", stored->member->label(), [&] { stored->member->verify(); });
        read_through(node);
      });
    const bool listed = attempt(node.name, [&] {
      if (depth > limits::depth) fail(Errc::too_large, "directories nest more than {} deep", limits::depth);
      node.expand(1);
    });
    std::vector<Pinned> sound;
    for (Pinned& child : node.children) {
      if (keep_sound(child, path / child.name, depth + 1)) {
        sound.push_back(std::move(child));
      } else {
        result_.left_out.push_back(printable((path / child.name).string()));
      }
    }
    node.children = std::move(sound);
    return listed;
  }

  Import import_;
  std::shared_ptr<Understood> understood_ = std::make_shared<Understood>();
  Progress progress_;
  CheckResult result_;
  std::unordered_set<std::string> noted_;
  std::size_t values_ = 0;
};

void read_every_value(const Pinned& node) {
  if (!node.is_directory()) node.elements();
  for (const Pinned& child : node.children) read_every_value(child);
}

Instants<Pinned> with_sound_checkpoints(CheckResult& result, std::optional<Run>& run) {
  Instants<Pinned> sound{result.sound};
  const bool had_version3_checkpoint = version3::take_checkpoint(sound.present).has_value();
  const bool had_checkpoints = has_checkpoints(sound.present);
  if (had_checkpoints) sound.present.children.pop_back();
  std::size_t known = had_version3_checkpoint || had_checkpoints ? 1 : 0;
  try {
    const Instants<Pinned> all = run ? run->instants() : Instants<Pinned>();
    known = std::max(known, all.checkpoints.size());
    for (const auto& checkpoint : all.checkpoints) {
      read_every_value(checkpoint.tree);
      sound.checkpoints.push_back(checkpoint);
    }
    if (all.last_whole) read_every_value(*all.last_whole);
    sound.last_whole = all.last_whole;
  } catch (const Error&) {
    known = std::max<std::size_t>(known, sound.checkpoints.size());
  }
  if (sound.checkpoints.size() < known) result.left_out.emplace_back("its last checkpoint");
  return sound;
}

// A run that has lost something must not pass for a finished one.
Outcome outcome_of_repair(const CheckResult& result, const Checker& checker) {
  if (const Outcome own = checker.run ? checker.run->outcome() : checker.job; own != Outcome()) return own;
  if (result.has_journal) return {RunState::dead};
  if (result.left_out.empty()) return {};
  return {RunState::failed, fmt::format("it was repaired, and lacks {}", result.left_out.front())};
}

}  // namespace

CheckResult check_file(const fs::path& path, const LoadOptions& options, const Progress& progress) {
  return doing("check", path.string(), [&] { return Checker(options, progress).check(path); });
}

CheckResult repair_file(const fs::path& path, const fs::path& repaired, const LoadOptions& options,
                        const Progress& progress) {
  if (std::error_code ignored; fs::exists(repaired, ignored))
    throw Error(make_error_code(std::errc::file_exists), "repair to", repaired,
                "it exists, and a repair writes only a new file");
  Checker checker(options, progress);
  CheckResult result = doing("check", path.string(), [&] { return checker.check(path); });
  if (!is_zip_name(repaired.string())) {
    save(result.sound, repaired);
    return result;
  }
  doing("save", repaired.string(), [&] {
    const Cancellable cancellable;
    const WriteLock lock(repaired);
    Replacement file(lock.target());
    Instants<Pinned> instants = with_sound_checkpoints(result, checker.run);
    instants.present = as_directory(std::move(instants.present));
    write_closed_run(file, std::move(instants), outcome_of_repair(result, checker), false);
    publish_run(file);
  });
  return result;
}

}  // namespace datafs
