#include "datafs/io/archive.hpp"

#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/io/archive.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {

using namespace detail;

namespace {

class Checker {
 public:
  Checker(const LoadOptions& options, const Progress& progress)
      : import_(options), progress_(progress ? progress : [](std::size_t, std::size_t) {}) {}

  CheckResult check(const fs::path& path) && {
    const SplitPath split = split_path(path);
    const bool whole_zip = !split.is_folder && split.inner.empty() && is_zip_name(path.string());
    result_.sound = whole_zip ? open_run(path) : open_explained(path);
    if (!keep_sound(result_.sound, {}, 0)) {
      result_.sound = {};
      result_.left_out = {"everything"};
    }
    if (understood_->count == 1) result_.understood = understood_->lines;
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
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      import.explain = [kept = std::weak_ptr(understood_)](std::vector<std::string> lines) {
        const std::shared_ptr<Understood> understood = kept.lock();
      if (!understood) return;
      ++understood->count;
      understood->lines = std::move(lines);
    };
  }
  return Resolver(import).open(path, OpenAs::data);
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
  const Reader content = file.open();
  if (is_sidecar) parse_sidecar(content.all().view());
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

Pinned open_run(const fs::path& path) {
  std::optional<Run> run;
  const bool opens = attempt(path, [&] { run.emplace(path, import_); });
  const FilePtr file = doing("read", path.string(), [&] { return disk_file(path, import_); });
  ZipArchive zip;
  if (opens) {
    zip = run->zip();
  } else {
    try {
      zip = open_zip(file, import_);
    } catch (const Error&) {
      zip = salvage_zip(file, import_);
    }
  }
  const std::vector<ZipMember> members = verified(zip);
  Import lenient = inside(*file, import_);
  lenient.salvaging = members.size() != zip.members.size();
  Pinned tree = import_folder(archive_of(members, *file, import_).root, lenient);
  // The journal counts nodes in their order, which only the sidecars know.
  const bool has_order = !lenient.salvaging;
  result_.has_journal = has_journal(path);
  if (result_.has_journal && !has_order) note(journal_path(path).string() + ": it cannot be applied without that");
  if (!result_.has_journal || !has_order) return tree;
  attempt(journal_path(path), [&] {
    if (!opens) run.emplace(path, import_, zip, tree);
    if (run->problem()) note(journal_path(path).string() + ": " + *run->problem());
    tree = run->tree();
  });
  return tree;
}

bool keep_sound(Pinned& node, const Path& path, std::size_t depth) {
  progress_(++values_, 0);
  if (!node.is_directory())
    return attempt(node.name, [&] {
      if (node.outline().shape != node.elements().shape()) fail(Errc::damaged, "it has changed since it was opened");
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
};  // namespace

}  // namespace datafs

CheckResult check_file(const fs::path& path, const LoadOptions& options, const Progress& progress) {
  return doing("check", path.string(), [&] { return Checker(options, progress).check(path); });
}

namespace {

void read_every_value(const Pinned& node) {
  if (!node.is_directory()) node.elements();
  for (const Pinned& child : node.children) read_every_value(child);
}

Pinned with_sound_checkpoint(CheckResult& result, const fs::path& path) {
  Pinned snapshot = result.sound;
  bool has_checkpoint = take_checkpoint(snapshot).has_value();
  try {
    Run run(path, import_for_writer());
    has_checkpoint = has_checkpoint || run.has_checkpoint();
    if (const std::optional<Pinned> checkpoint = run.checkpoint()) {
      read_every_value(*checkpoint);
      add_checkpoint(snapshot, checkpoint);
    }
  } catch (const Error&) {
    if (has_checkpoint) result.left_out.emplace_back("its checkpoint");
  }
  return snapshot;
}

}  // namespace

CheckResult repair_file(const fs::path& path, const fs::path& repaired, const LoadOptions& options,
                        const Progress& progress) {
  if (std::error_code ignored; fs::exists(repaired, ignored))
    throw Error(make_error_code(std::errc::file_exists), "repair to", repaired,
                "it exists, and a repair writes only a new file");
  CheckResult result = check_file(path, options, progress);
  save(is_zip_name(repaired.string()) ? with_sound_checkpoint(result, path) : result.sound, repaired);
  return result;
}

}  // namespace datafs
