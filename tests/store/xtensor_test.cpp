#include "datafs/datafs.hpp"
#include "tests/support/support.hpp"

#if __has_include(<xtensor/views/xview.hpp>)
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xview.hpp>
#endif

TEST_CASE("xtensor goes in and out without copying") {
  const Store store;
  xt::xarray<double> matrix = {{1, 2, 3}, {4, 5, 6}};
  const xt::xarray<double> expected = matrix;
  const double* elements = matrix.data();
  store.set("m", std::move(matrix));
  const auto adapted = as_xtensor(store.read<double>("m"));
  CHECK(adapted.data() == elements);
  {
    const auto guard = store.edit<double>("m");
    auto writable = as_xtensor(guard);
    writable *= 2;
  }
  CHECK((store.get<xt::xtensor<float, 2>>("m") == 2 * expected));
  store.remove("m");
  CHECK((adapted == expected));
}

TEST_CASE("expressions, views and other layouts keep their elements in place") {
  const Store store;
  const xt::xarray<int> m = {{1, 2, 3}, {4, 5, 6}};
  store.set("sum", m + 1);
  store.set("column", xt::view(m, xt::all(), 1));
  store.set("row", xt::view(m, 1));
  store.set("fortran", xt::xarray<int, xt::layout_type::column_major>(m));
  store.set("mask", m > 4);
  CHECK(store.get<Integers>("sum") == Integers{2, 3, 4, 5, 6, 7});
  CHECK(store.get<Integers>("column") == Integers{2, 5});
  CHECK(store.get<Integers>("row") == Integers{4, 5, 6});
  CHECK((store.get<xt::xarray<int>>("fortran") == m));
  CHECK(store.status("mask").dtype == DType::boolean);
  store.series<float>("act", {2, 3}).append(m);
  CHECK(store.status("act").shape == Shape{1, 2, 3});
  CHECK(error_of([&] { store.get<xt::xtensor<int, 1>>("sum"); }).code() == Errc::wrong_shape);
}
