#include "datafs/io/text/context.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace datafs::detail {
namespace {

bool lies_within(std::string_view text, const char* at) {
  return !text.empty() && std::less_equal<>()(text.data(), at) && std::less_equal<>()(at, text.data() + text.size());
}

}  // namespace

std::string TextContext::place(const char* at) const {
  return lies_within(text, at) ? fmt::format("line {}: ", line_number(text, at)) : "";
}

void TextContext::let_go(std::string_view part) const {
  constexpr std::size_t worth_it = std::size_t{64} << 20;
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  if (!is_mapped || text.size() < worth_it || part.size() < page || !lies_within(text, part.data())) return;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(part.data()) % page;
  madvise(const_cast<char*>(part.data()) - into_page, part.size() + into_page, MADV_DONTNEED);
}

}  // namespace datafs::detail
