// Include this before an OpenCL file, so that it compiles as C++, and again after it. docs/kernels.md has an example.
#ifndef DATAFS_KERNEL_WORDS
#define DATAFS_KERNEL_WORDS
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are OpenCL's words
#define kernel inline
#define __kernel inline
#define global
#define __global
#define constant const
#define __constant const
#define restrict __restrict
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#else
#undef DATAFS_KERNEL_WORDS
#undef kernel
#undef __kernel
#undef global
#undef __global
#undef constant
#undef __constant
#undef restrict
#endif
