#pragma once

#include "datafs/base/text.hpp"

namespace datafs::detail {

/// For an element or an attribute. `text` must have no control characters.
inline std::string xml_text(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const char32_t point = take_code_point(text).value_or(U'\uFFFD');
    switch (point) {
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '&': out += "&amp;"; break;
      case '"': out += "&quot;"; break;
      case 0xFFFE:  // XML forbids these two
      case 0xFFFF: append_code_point(out, U'\uFFFD'); break;
      default: append_code_point(out, point);
    }
  }
  return out;
}

}  // namespace datafs::detail
