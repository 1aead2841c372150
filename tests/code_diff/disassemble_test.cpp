#include <gmock/gmock.h>

#include "code_diff/built.h"
#include "sass/nvdisasm_text.h"

namespace cuwhy {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using Disassembly = WithNvdisasm;

TEST_F(Disassembly, FollowsCallsIntoOtherSections) {
  const std::string cubin = built_cubin("rdc");
  std::vector<model::KernelCode> kernels = sass::read_cubin(cubin);
  std::erase_if(kernels, [](const auto& kernel) { return kernel.symbol != "caller"; });
  const model::Listing listing = sass::disassemble(CUWHY_NVDISASM, cubin, kernels).at(0);
  EXPECT_EQ(listing.identity, kernels[0].identity);
  const model::RegionChange loop = sass::describe_code(listing).at(0);  // two calls down
  EXPECT_EQ(loop.place, "loop, options.cu:21");
  EXPECT_THAT(loop.summary, HasSubstr("1 fused multiply-add in"));
}

TEST_F(Disassembly, SummarisesLoopsPerIterationOfTheSource) {
  const BuiltKernels before = built("sm_90.0");
  const BuiltKernels after = built("sm_90.1");
  const auto first = [&](const std::string& name) {
    return sass::compare_code(before.at(name).listing, after.at(name).listing).regions.at(0);
  };
  EXPECT_THAT(first("aliased").place, HasSubstr("loop, edits.cu:"));
  EXPECT_THAT(first("aliased").summary, HasSubstr("0 -> 2 global loads (64-bit), 0 -> 1 global store (64-bit)"));
  EXPECT_THAT(first("rolled").summary, HasSubstr("unrolled 8 times -> not unrolled"));
  EXPECT_THAT(first("rolled_constant").summary, HasSubstr("fully unrolled -> not unrolled"));
  EXPECT_EQ(first("longer").summary, "400 -> 800 iterations");

  const auto nest = sass::describe_code(before.at("untouched").listing);
  ASSERT_EQ(nest.size(), 3U) << "remainder loops are no loops of their own";
  EXPECT_THAT(nest[0].place, HasSubstr("inner loop"));
  EXPECT_THAT(nest[0].summary, HasSubstr("1 global load (32-bit) in"));
  EXPECT_THAT(nest[1].place, HasSubstr("outer loop"));
  EXPECT_THAT(nest[1].summary, HasSubstr("1 barrier"));
}

TEST_F(Disassembly, SaysWhatIsWrongWithNvdisasm) {
  const std::string cubin = built_cubin("plain");
  const TempDir folder;
  const fs::path tool = folder.path() / "nvdisasm";
  const auto message = [&](std::string_view script) -> std::string {
    write_file(tool, fmt::format("#!/bin/sh\n{}\n", script));
    fs::permissions(tool, fs::perms::owner_all);
    try {
      sass::disassemble(tool, cubin, sass::read_cubin(cubin));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  const auto says = [&](const char* what) { return AllOf(HasSubstr(tool), HasSubstr("sm_90"), HasSubstr(what)); };
  EXPECT_THAT(message("echo \"fatal : Cannot decode architecture 'SM90'\" >&2; exit 1"), says("too old"));
  EXPECT_THAT(message("echo 'CUDA architecture \"SM90\" is deprecated' >&2; exit 1"), says("too new"));
  EXPECT_THAT(message("echo out of memory >&2; exit 3"), AllOf(says("status 3"), HasSubstr("out of memory")));
  EXPECT_THAT(message("echo hello"), says("no instructions"));
}

TEST(NvdisasmText, ResolvesLabelsAndPrefersTheUsersLines) {
  const sass::NvdisasmText text(R"(
	.section	.text.k,"ax",@progbits
k:
	//## File "/opt/cuda/include/cuda_fp16.hpp", line 900 inlined at "/src/a.cuh", line 3
	//## File "/src/a.cuh", line 3 inlined at "/src/b.cu", line 7
	//## File "/src/b.cu", line 7
        /*0000*/                   BRX R4 -0x10     (*"BRANCH_TARGETS .L_x_8,.L_x_7"*);
.L_x_7:
        /*0010*/              @P0  CALL.REL.NOINC `($k$helper) ;
.L_x_8:
        /*0020*/                   EXIT ;
$k$helper:
        /*0030*/                   RET.REL.NODEC R2 `(k) ;
.L_x_9:
        /*0040*/                   BRA `(.L_x_9);
        /*0050*/                   NOP;
)");
  const model::Listing expected{0,
                                {"/src/a.cuh"},
                                {{0x00, "BRX R4 -0x10 {0x20 0x10}", 2, 0, 3},
                                 {0x10, "@P0 CALL.REL.NOINC helper", 3, 0, 3},
                                 {0x20, "EXIT", -1, 0, 3},
                                 {0x30, "RET.REL.NODEC R2", -1, -1, 0}}};
  EXPECT_EQ(text.listing("k"), expected);
  EXPECT_FALSE(text.listing("other"));
}

}  // namespace
}  // namespace cuwhy
