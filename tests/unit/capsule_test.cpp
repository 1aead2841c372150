#include <gmock/gmock.h>

#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "wire/capsule_file.h"
#include "wire/counterparts.h"

namespace cuwhy::test {
namespace {

std::string version_one_capsule() {
  return read_file(fs::path(CUWHY_SOURCE_DIR) / "tests/recordings/version-1.capsule");
}

void unpack_everything(std::string_view bytes) {
  const wire::CapsuleFile file(bytes, "the input");
  for (const wire::Buffer& buffer : file.capsule().buffers) {
    for (size_t i = 0; i < buffer.input.size(); ++i) {
      std::string memory(buffer.chunk_bytes(i), 0);
      file.unpack(buffer.input[i], memory);
      if (buffer.output[i].packed_bytes > 0) file.unpack(buffer.output[i], memory);
    }
  }
}

TEST(Capsule, VersionOneOpensWhole) {
  const std::string bytes = version_one_capsule();
  const wire::CapsuleFile file(bytes, "the sample");
  const wire::Capsule& capsule = file.capsule();
  EXPECT_EQ(capsule.symbol, "shade_adding");
  EXPECT_EQ(capsule.launch, 5);
  EXPECT_EQ(capsule.shape.grid, (wire::Extents{128, 1, 1}));
  ASSERT_EQ(capsule.buffers.size(), 3);
  // It is the sixth launch that adds its first result, 3.3 / 997 + 0.1, to the output.
  std::vector<float> values(16384);
  const std::span memory(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
  file.unpack(capsule.buffers[2].input.at(0), memory);
  EXPECT_NEAR(values[0], 5 * (3.3 / 997 + 0.1), 1e-5);
  file.unpack(capsule.buffers[2].output.at(0), memory);
  EXPECT_NEAR(values[0], 6 * (3.3 / 997 + 0.1), 1e-5);
}

TEST(Capsule, VersionTwoOpensWhole) {
  const std::string bytes = read_file(fs::path(CUWHY_SOURCE_DIR) / "tests/recordings/version-2.capsule");
  unpack_everything(bytes);
  const wire::CapsuleFile file(bytes, "the sample");
  const wire::Capsule& capsule = file.capsule();
  EXPECT_EQ(capsule.symbol, "shade_adding");
  EXPECT_EQ(capsule.shape.preferred_cluster, (wire::Extents{4, 1, 1}));
  EXPECT_EQ(capsule.shape.window.bytes, 1024 * sizeof(float));
  ASSERT_TRUE(capsule.trimmed);
  ASSERT_EQ(capsule.buffers.size(), 2);
  // The window lies on the input, which trimming keeps. It clears the other tensors of the pool.
  const wire::Buffer& pool = capsule.buffers[1];
  const auto memory_of = [&](const std::vector<wire::Chunk>& chunks) {
    std::string memory(pool.size, 0);
    for (size_t i = 0; i < chunks.size(); ++i)
      file.unpack(chunks[i], std::span(memory).subspan(i * wire::kChunkBytes, pool.chunk_bytes(i)));
    return memory;
  };
  const std::string whole = memory_of(pool.input), trimmed = memory_of(pool.trimmed_input);
  EXPECT_NE(whole.find("SECRET"), std::string::npos);
  EXPECT_EQ(trimmed.find("SECRET"), std::string::npos);
  const uint64_t input = capsule.window_address - pool.address;
  EXPECT_EQ(trimmed.substr(input, capsule.shape.window.bytes), whole.substr(input, capsule.shape.window.bytes));
}

TEST(Capsule, DamageAnywhereIsRefusedByName) {
  const std::string whole = version_one_capsule();
  const auto refused = testing::ThrowsMessage<Error>(testing::StartsWith("the input "));
  for (size_t at = 0; at < whole.size(); at += 97) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_THAT([&] { unpack_everything(damaged); }, refused) << at;
    EXPECT_THAT([&] { unpack_everything(std::string_view(whole).substr(0, at)); }, refused) << at;
  }
}

TEST(Capsule, ANewerVersionIsRefusedAsSuch) {
  std::string bytes = version_one_capsule();
  bytes[8] = wire::kCapsuleVersion + 1;
  EXPECT_THAT([&] { unpack_everything(bytes); }, testing::ThrowsMessage<Error>(testing::HasSubstr("Upgrade cuwhy")));
}

// Each word above 4095 is a pointer to a buffer of its own.
wire::Capsule launch_with(const std::vector<uint64_t>& words, std::vector<wire::Parameter> parameters) {
  wire::Capsule capsule{.arguments = std::string(reinterpret_cast<const char*>(words.data()), 8 * words.size()),
                        .parameters = std::move(parameters)};
  for (const uint64_t word : words) {
    if (word >= 4096 && word < 1 << 20) capsule.buffers.push_back({.address = word, .size = 1024});
  }
  return capsule;
}

TEST(Capsule, AChainOfAsManyBuffersAsAllowedIsNamedAfterItsStart) {
  wire::Capsule list = launch_with({4096}, {{0, 8}});
  for (uint32_t parent = 0; list.buffers.size() < wire::kMostCapsuleBuffers; ++parent)
    list.buffers.push_back({.address = 8192 + 16 * uint64_t{parent}, .size = 16, .parent = parent});
  EXPECT_EQ(wire::regions_of(list).back().name, "a buffer behind argument 1");
}

TEST(Counterparts, AStructStandsForItsFieldsWhateverItsPaddingHolds) {
  const wire::Capsule fields = launch_with({4096, 7}, {{0, 8}, {8, 4}});
  const wire::Capsule packed = launch_with({8192, 7 | uint64_t{0xdead} << 40}, {{0, 16}});
  const wire::Counterparts pairs(fields, packed);
  EXPECT_EQ(pairs.fit, wire::Fit::bytes);
  EXPECT_FALSE(pairs.scalars_differ);
}

TEST(Counterparts, PointersFollowTheDataAndScalarsTheirOwnSide) {
  const wire::Capsule first = launch_with({4096, 7}, {{0, 8}, {8, 4}});
  const wire::Capsule second = launch_with({8192, 9}, {{0, 8}, {8, 4}});
  const wire::Counterparts pairs(first, second);
  EXPECT_TRUE(pairs.scalars_differ);
  EXPECT_EQ(wire::mixed_arguments(first, second, pairs, wire::kScalars), launch_with({4096, 9}, {}).arguments);
  EXPECT_EQ(wire::mixed_arguments(first, second, pairs, wire::kData), launch_with({8192, 7}, {}).arguments);
}

TEST(Counterparts, WithAnotherSignatureOnlyThePointersCorrespond) {
  const wire::Capsule first = launch_with({4096, 7}, {{0, 8}, {8, 4}});
  const wire::Capsule second = launch_with({1, 2, 8192}, {{0, 8}, {8, 8}, {16, 8}});
  const wire::Counterparts pairs(first, second);
  EXPECT_EQ(pairs.fit, wire::Fit::pointers);
  EXPECT_EQ(wire::mixed_arguments(first, second, pairs, wire::kCode | wire::kScalars),
            launch_with({1, 2, 4096}, {}).arguments);
  EXPECT_EQ(wire::Counterparts(first, launch_with({1, 8192, 16384}, second.parameters)).fit, wire::Fit::none);
}

}  // namespace
}  // namespace cuwhy::test
