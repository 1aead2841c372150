#include "base/text.h"

#include <gtest/gtest.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/files.h"
#include "model/names.h"

namespace cuwhy {
namespace {

TEST(Text, AmountsHaveThreeDigitsAndTheRightUnit) {
  EXPECT_EQ(duration(62'900'000), "62.9 ms");
  EXPECT_EQ(duration(999'700), "1.00 ms");
  EXPECT_EQ(duration(12), "12 ns");
  EXPECT_EQ(byte_size(16 << 20), "16.0 MiB");
  EXPECT_EQ(counted(1'234'567, "launch"), "1,234,567 launches");
  EXPECT_EQ(counted(2, "copy"), "2 copies");
  EXPECT_EQ(listed({"a", "b", "c", "d"}, 2), "a, b and 2 more");
}

TEST(Text, ControlCharactersAndBrokenUtf8BecomeEscapes) {
  EXPECT_EQ(printable("a\033[2Jé\xff\xc2\x9b"), "a\\x1b[2Jé\\xff\\xc2\\x9b");
}

TEST(Text, ArgumentsAreQuotedForTheShell) {
  EXPECT_EQ(shell_join({"a=b", "--x=1", "it's", "", "$HOME"}), R"('a=b' --x=1 'it'\''s' '' '$HOME')");
}

TEST(Names, LoseTheirSignatureButNotTheirTemplate) {
  const std::string name = model::demangle("_ZN6linalg4axpyIfEEvT_PKS1_PS1_");
  EXPECT_EQ(name, "void linalg::axpy<float>(float, float const*, float*)");
  EXPECT_EQ(model::short_name(name), "linalg::axpy<float>");
  EXPECT_EQ(model::base_name(name), "axpy");
  EXPECT_EQ(model::short_name("(anonymous namespace)::step(int (*)(int))"), "step");
  EXPECT_EQ(model::demangle("f"), "f");
}

TEST(Names, ALongTemplateKeepsItsTellingArgument) {
  EXPECT_EQ(
      model::short_name(
          "void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<float, float, float, "
          "at::native::binary_internal::MulFunctor<float> >, std::array<char*, 2ul> >(int, std::array<char*, 2ul>)"),
      "vectorized_elementwise_kernel<MulFunctor...>");
}

TEST(Names, ALongTemplateOfNumbersKeepsThemAll) {
  EXPECT_EQ(model::short_name("void tiled_matrix_product<false, true, 128, 64, 32, 4, 4, 8>(int)"),
            "tiled_matrix_product<false,true,128,64,32,4,4,8>");
}

TEST(Names, AKernelIsNotALibrarysForTakingItsTypes) {
  EXPECT_EQ(model::library_of_kernel("mine(cublasHandle_t)"), "");
  EXPECT_EQ(model::library_of_kernel("occupy_cells(int*)"), "");
  EXPECT_EQ(model::library_of_kernel("cupy_add__float32_float32_float32"), "CuPy");
  EXPECT_EQ(model::library_of_kernel("sm90_xmma_gemm_f32f32_tf32f32_f32_tn"), "cuBLAS");
}

TEST(Files, AWriteReplacesWholeAndLeavesNothingElse) {
  const TempDir folder;
  write_file(folder.path() / "a", "first");
  fs::create_symlink("a", folder.path() / "link");
  write_file(folder.path() / "link", "second");
  EXPECT_EQ(read_file(folder.path() / "a"), "second");
  fs::create_directory(folder.path() / "taken");
  EXPECT_THROW(write_file(folder.path() / "taken", "x"), Error);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator()), 3);
}

TEST(Compress, ABlockPastTheLimitIsRefused) {
  const std::string packed = zstd_compress(std::string(1000, 'x'));
  EXPECT_EQ(zstd_decompress(packed, 1000), std::string(1000, 'x'));
  EXPECT_THROW(zstd_decompress(packed, 999), Error);
}

}  // namespace
}  // namespace cuwhy
