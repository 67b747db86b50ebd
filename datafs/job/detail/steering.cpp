#include "datafs/job/detail/steering.hpp"

#include "datafs/live/steering.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view steered_path_key = "path";

// A directory with a child for each write.
std::string message_of(const std::map<Path, Pinned>& writes) {
  if (writes.empty()) return "";
  Pinned all;
  for (const auto& [path, node] : writes) {
    Pinned& child = all.children.emplace_back(Pinned::value(std::to_string(all.children.size()), node.elements()));
    child.kind = node.kind;
    child.set_meta(Meta::Object{{std::string(steered_path_key), path.string()}});
  }
  return packed(std::move(all));
}

// One rank's share of the writes. They are tried on a copy, so that no rank takes them unless all can.
class SteeredWrites {
 public:
  SteeredWrites(const Dir& dir, std::string message) {
    Pinned all = unpacked(std::move(message));
    all.expand();
    for (const Pinned& node : all.children) {
      const Path& path = paths_.emplace_back(node.meta()[steered_path_key].as<std::string>());
      (node.kind == Kind::file ? files_ : values_).emplace_back(path, node.elements());
    }
    const Store trial;
    for (const Path& path : paths_) {
      if (kind_at(dir, path) == Kind::none) continue;
      const Pinned own = dir.pin(path, 0);
      check_is_for_all_ranks(own, path);
      trial.create_directories(path.parent_path());
      trial.put(path, own);
    }
    write_to(trial);
  }

  const std::vector<Path>& paths() const { return paths_; }

  void write_to(const Dir& dir) const {
    dir.set_all(values_);
    for (const auto& [path, content] : files_) dir.write_file(path, content.bytes().view());
  }

 private:
  std::vector<Path> paths_;
  Row values_, files_;
};

}  // namespace

JobSteering::JobSteering(Dir dir, Agreement& ranks)
    : dir_(std::move(dir)), ranks_(ranks), writes_(dir_, ranks.rank() == 0) {}

std::vector<Path> JobSteering::steer() {
  std::vector<std::string> messages = ranks_.share("steer", [&] { return message_of(writes_.take()); });
  if (messages.empty()) return {};
  std::optional<SteeredWrites> writes;
  ranks_.together("steer", [&] { writes.emplace(dir_, std::move(messages.front())); });
  ranks_.together("steer", [&] { with_history(dir_, writes->paths(), [&] { writes->write_to(dir_); }); });
  return writes->paths();
}

}  // namespace datafs::detail
