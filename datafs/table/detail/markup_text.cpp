#include <algorithm>
#include <map>

#include "datafs/base/text.hpp"
#include "datafs/table/detail/markup.hpp"

namespace datafs::detail {
namespace {

using Replacements = std::map<std::string_view, std::string>;

// What plain pdfLaTeX takes for a command, shows as another sign, or lacks in its fonts for text.
Replacements latex_replacements() {
  Replacements all = {{"\\", "\\textbackslash{}"},
                      {"~", "\\textasciitilde{}"},
                      {"^", "\\textasciicircum{}"},
                      {"<", "\\textless{}"},
                      {">", "\\textgreater{}"},
                      {"|", "\\textbar{}"},
                      {"\"", "\\texttt{\\char34}"},
                      {"`", "\\`{}"},
                      {"[", "{[}"},  // after `\\`, this and the next would be its arguments
                      {"*", "{*}"},
                      {"ο", "o"},
                      {"\u212B", "\\AA{}"},
                      {"\u2009", "\\,"},
                      {"\u202F", "\\,"}};
  for (const std::string_view sign : {"&", "%", "$", "#", "_", "{", "}"}) all[sign] = "\\" + std::string(sign);
  const auto add_pairs = [&all](std::string_view before, std::string_view after, std::string_view pairs) {
    const auto take_word = [&pairs] {
      const std::string_view word = pairs.substr(0, pairs.find(' '));
      pairs.remove_prefix(std::min(word.size() + 1, pairs.size()));
      return word;
    };
    while (!pairs.empty()) {
      const std::string_view sign = take_word();
      all[sign] = fmt::format("{}{}{}", before, take_word(), after);
    }
  };
  add_pairs("$\\", "$",
            "α alpha β beta γ gamma δ delta ε varepsilon ϵ epsilon ζ zeta η eta θ theta ϑ vartheta ι iota κ kappa "
            "λ lambda μ mu \u00B5 mu ν nu ξ xi π pi ρ rho σ sigma ς varsigma τ tau υ upsilon φ varphi ϕ phi χ chi "
            "ψ psi ω omega Γ Gamma Δ Delta ∆ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Υ Upsilon Φ Phi Ψ Psi Ω Omega "
            "\u2126 Omega ± pm ∓ mp × times · cdot ⋅ cdot ≈ approx ∼ sim ≃ simeq ≡ equiv ≠ neq ≤ leq ≥ geq ≪ ll ≫ gg "
            "∝ propto ∞ infty ∂ partial ∇ nabla √ surd ∑ sum ∏ prod ∫ int ∈ in ⊥ perp ∥ parallel ⊙ odot ☉ odot "
            "⟨ langle ⟩ rangle → rightarrow ← leftarrow ↔ leftrightarrow ↑ uparrow ↓ downarrow ℏ hbar ħ hbar ℓ ell");
  add_pairs("", "", "Α A Β B Ε E Ζ Z Η H Ι I Κ K Μ M Ν N Ο O Ρ P Τ T Χ X − $-$ ′ $'$ ″ $''$");
  add_pairs("$^{", "}$", "⁰ 0 ¹ 1 ² 2 ³ 3 ⁴ 4 ⁵ 5 ⁶ 6 ⁷ 7 ⁸ 8 ⁹ 9 ⁺ + ⁻ - ⁿ n ° \\circ");
  add_pairs("$_{", "}$", "₀ 0 ₁ 1 ₂ 2 ₃ 3 ₄ 4 ₅ 5 ₆ 6 ₇ 7 ₈ 8 ₉ 9 ₊ + ₋ -");
  add_pairs("\\UseTextAccent{T1}{\\k}{", "}", "ą a Ą A ę e Ę E į i Į I ų u Ų U");
  add_pairs("\\UseTextSymbol{T1}{\\", "}",
            "ð dh Ð DH þ th Þ TH đ dj Đ DJ ŋ ng Ŋ NG « guillemotleft » guillemotright „ quotedblbase");
  return all;
}

std::string latex_text(std::string_view text) {
  static const Replacements replacements = latex_replacements();
  std::string out;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t at = text.size() - rest.size();
    take_code_point(rest);
    const std::string_view sign = text.substr(at, text.size() - rest.size() - at);
    const bool repeats = at != 0 && text[at - 1] == text[at];
    if (repeats && sign.find_first_of("-', ") == 0) out += "{}";  // which parts a ligature, and keeps a space
    const auto found = replacements.find(sign);
    out += found != replacements.end() ? std::string_view(found->second) : sign;
  }
  return out;
}

bool is_ascii_word_char(char c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

bool is_markdown_syntax(std::string_view text, std::size_t at) {
  const char before = at == 0 ? ' ' : text[at - 1], after = at + 1 == text.size() ? ' ' : text[at + 1];
  switch (text[at]) {
    case '_': return !is_ascii_word_char(before) || !is_ascii_word_char(after);
    case ':': return after != ' ' && (after < '0' || after > '9');  // of an address or an emoji, but not of a time
    case '.': return text.substr(0, at).ends_with("www");
    case '-': return before == '-';
    default: return std::string_view("\\`*[]<>|&~^$#@{}").find(text[at]) != std::string_view::npos;
  }
}

std::string markdown_text(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool would_be_trimmed = text[at] == ' ' && (at == 0 || at + 1 == text.size());
    if (is_markdown_syntax(text, at)) out += '\\';
    out += would_be_trimmed ? "&#32;" : text.substr(at, 1);
  }
  return out;
}

}  // namespace

std::string escaped_text(std::string_view text, Markup markup) {
  return markup == Markup::latex ? latex_text(printable(text)) : markdown_text(printable(text));
}

}  // namespace datafs::detail
