#pragma once

namespace datafs::detail {

/// ISA-L returns with the upper halves of the vector registers in use. Until they are cleared, the thread's arithmetic
/// on floats, the user's too, can take several times as long on Intel's processors. So hold one across each call.
struct [[maybe_unused]] ClearVectorsAfter {
  ClearVectorsAfter() = default;
  ClearVectorsAfter(const ClearVectorsAfter&) = delete;
  ClearVectorsAfter& operator=(const ClearVectorsAfter&) = delete;
#ifdef __x86_64__
  ~ClearVectorsAfter() {
    if (__builtin_cpu_supports("avx")) clear();
  }

 private:
  [[gnu::target("avx")]] static void clear() { __builtin_ia32_vzeroupper(); }
#endif
};

}  // namespace datafs::detail
