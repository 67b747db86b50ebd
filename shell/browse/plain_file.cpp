#include "shell/browse/plain_file.hpp"

namespace datafs::shell {

std::string image_type(const InputFile& file) {
  constexpr std::uint64_t longest_mark = 12;
  const std::string start = file.read(0, std::min(longest_mark, file.size()));
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return "image/png";
  if (start.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) return "image/gif";
  return start.starts_with("RIFF") && start.ends_with("WEBP") ? "image/webp" : "";
}

std::optional<InputFile> plain_file_at(Files& files, const std::string& path) try {
  return files.open_file(path);
} catch (const Error&) {
  return std::nullopt;
}

FileStart start_of_file(const InputFile& file, std::size_t most) {
  constexpr std::size_t cost_of_escapes = 16;
  std::string bytes = file.read(0, std::min<std::uint64_t>(most, file.size()));
  const std::size_t first_zero = bytes.find('\0');
  const bool is_text = first_zero == std::string::npos;
  if (!is_text) bytes.resize(std::min(bytes.size(), first_zero + most / cost_of_escapes));
  const bool is_cut = bytes.size() < file.size();
  if (const std::size_t end = bytes.rfind('\n'); is_cut && is_text && end != std::string::npos) bytes.resize(end + 1);
  if (is_text && is_utf8(bytes)) return {bytes, is_text, is_cut};
  std::string text;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of("\t\r\n"), rest.size());
    text.append(printable(rest.substr(0, end))).append(rest.substr(end, 1));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return {text, is_text, is_cut};
}

}  // namespace datafs::shell
