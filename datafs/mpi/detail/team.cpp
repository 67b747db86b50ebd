#include "datafs/mpi/detail/team.hpp"

#include <map>

namespace datafs::detail {
namespace {

// MPI counts in `int`.
template <class Pass>
void in_pieces(std::string& bytes, Pass pass) {
  constexpr std::size_t piece = std::size_t{1} << 30;
  for (std::size_t at = 0; at < bytes.size(); at += piece)
    check_mpi(pass(&bytes[at], static_cast<int>(std::min(piece, bytes.size() - at))));
}

void describe_below(const Pinned& dir, const std::string& prefix, std::vector<std::string>& paths,
                    std::vector<std::string>& types) {
  for (const Pinned& child : dir.children) {
    paths.push_back(prefix + child.name);
    const Outline outline = child.kind == Kind::value ? child.outline() : Outline();
    types.push_back(child.kind != Kind::value ? fmt::format("a {}", to_string(child.kind))
                    : outline.cell().empty()
                        ? std::string(to_string(outline.dtype))
                        : fmt::format("{} in cells of {}", to_string(outline.dtype), to_string(outline.cell())));
    describe_below(child, prefix + child.name + '/', paths, types);
  }
}

}  // namespace

void Team::broadcast(std::string& bytes, int root) const {
  std::uint64_t length = bytes.size();
  check_mpi(MPI_Bcast(&length, 1, MPI_UINT64_T, root, communicator_));
  together([&] { bytes.resize(length); });
  in_pieces(bytes, [&](char* data, int count) { return MPI_Bcast(data, count, MPI_BYTE, root, communicator_); });
}

std::vector<Pinned> Team::gather(const std::function<Pinned()>& make, int root) const {
  std::array<int, 2> roots = {root, -root};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, roots.data(), 2, MPI_INT, MPI_MAX, communicator_));
  if (roots[0] != -roots[1] || root < 0 || root >= size_)
    fail(std::errc::invalid_argument, "all ranks must name the same root, from 0 to {}", size_ - 1);
  const auto ranks = static_cast<std::size_t>(size_);
  std::vector<Pinned> all(rank_ == root ? ranks : 0);
  std::string mine;
  together([&] {
    if (rank_ == root) {
      all[static_cast<std::size_t>(root)] = make();
    } else {
      mine = packed(make());
    }
  });
  std::vector<std::uint64_t> lengths(ranks);
  const std::uint64_t length = mine.size();
  check_mpi(MPI_Gather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, root, communicator_));
  std::vector<std::string> received(all.size());
  together([&] {
    for (std::size_t from = 0; from < received.size(); ++from) received[from].resize(lengths[from]);
  });
  in_pieces(mine, [&](char* data, int count) { return MPI_Send(data, count, MPI_BYTE, root, 0, communicator_); });
  for (std::size_t from = 0; from < received.size(); ++from) {
    in_pieces(received[from], [&](char* data, int count) {
      return MPI_Recv(data, count, MPI_BYTE, static_cast<int>(from), 0, communicator_, MPI_STATUS_IGNORE);
    });
  }
  together([&] {
    for (std::size_t from = 0; from < received.size(); ++from) {
      if (lengths[from] != 0) all[from] = unpacked(std::move(received[from]));
    }
  });
  return all;
}

std::vector<Pinned> Team::share(const std::function<Pinned()>& make) const {
  Pinned all{.children = gather(make, 0)};
  std::string bytes;
  together([&] {
    for (std::size_t i = 0; i < all.children.size(); ++i) all.children[i].name = std::to_string(i);
    if (rank_ == 0) bytes = packed(all);
  });
  broadcast(bytes, 0);
  together([&] { all = unpacked(std::move(bytes)); });
  return std::move(all.children);
}

void Team::check_agreement(const Pinned& mine) const {
  const std::vector<Pinned> all = gather(
      [&] {
        std::vector<std::string> paths;
        std::vector<std::string> types;
        describe_below(mine, "", paths, types);
        return Table({{"path", paths}, {"type", types}}).to_directory();
      },
      0);
  together([&] {
    std::map<std::string, std::pair<std::string, std::size_t>> first;
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      const Table described = table(all[rank]);
      const auto paths = described.column<std::string>("path");
      const auto types = described.column<std::string>("type");
      for (std::size_t i = 0; i < paths.size(); ++i) {
        const auto& [type, where] = first.try_emplace(std::string(paths[i]), types[i], rank).first->second;
        if (type != types[i])
          fail(Errc::wrong_type, "'{}' is {} on rank {}, and {} on rank {}", paths[i], type, where, types[i], rank);
      }
    }
  });
}

}  // namespace datafs::detail
