// Under an older standard, stops the compiler with one message. After `#error` it would go on to hundreds more.
#pragma once

#if __cplusplus < 202002L
#include <datafs needs C++20: compile with -std=c++20>
#endif
