#include "datafs/io/zip/libzip.hpp"

#include "tests/support/support.hpp"

TEST_CASE("a source tells libzip of an error only after a command has failed") {
  class FailsToRead final : public detail::ZipCallbacks {
   public:
    using ZipCallbacks::ZipCallbacks;

   private:
    zip_int64_t handle(zip_source_cmd_t command, std::span<char> /*data*/) override {
      return command == ZIP_SOURCE_READ ? -1 : 0;
    }
  };
  std::exception_ptr failure;
  FailsToRead source(failure);
  const auto error_after = [&](zip_source_cmd_t command) {
    std::array<int, 2> codes = {-1, -1};
    detail::ZipCallbacks::call(&source, nullptr, 0, command);
    detail::ZipCallbacks::call(&source, codes.data(), sizeof codes, ZIP_SOURCE_ERROR);
    return codes[0];
  };
  CHECK(error_after(ZIP_SOURCE_OPEN) == ZIP_ER_OK);
  CHECK(error_after(ZIP_SOURCE_READ) != ZIP_ER_OK);
  CHECK(error_after(ZIP_SOURCE_CLOSE) == ZIP_ER_OK);
}
