#include <numeric>

#include "gpu_test.h"

namespace troupe::test {
namespace {

using GpuDevice = GpuTest;

/// Random copies of every kind and size between a few buffers, many of which depend on each other.
std::vector<std::uint8_t> after_random_transfers(Device& device) {
  constexpr int kSize = 3 << 20;
  Random random(5);
  std::vector<std::uint8_t> source(kSize);
  for (std::uint8_t& byte : source) byte = random.bits();
  const DeviceMemory buffers[] = {device.allocate(kSize), device.allocate(kSize)};
  std::vector<std::uint8_t> results(std::size_t{3} * kSize);
  std::uint8_t* next_result = results.data();

  for (int i = 0; i < 300; ++i) {
    const std::size_t unit = 1 << random.below(5);
    const std::size_t bytes = i % 50 == 49 ? 600'000 : unit * (1 + random.below(40));
    const std::size_t rows = 1 + random.below(4);
    const std::size_t pitch = std::max<std::size_t>(bytes, 1024);
    const int target = random.below(2);
    std::byte* to = buffers[target].get() + unit * random.below(100);
    const std::byte* from = buffers[1 - target].get() + unit * random.below(100);
    const int kind = random.below(3);
    if (kind == 0) device.transfer({Transfer::Kind::upload, to, &source[i], bytes, rows, pitch});
    if (kind == 1) device.transfer({Transfer::Kind::copy, to, from, bytes, rows, pitch});
    if (kind == 2) device.download(std::exchange(next_result, next_result + bytes), from, bytes);
  }
  device.download(next_result, buffers[0].get(), kSize);
  device.synchronize();
  return results;
}

TEST_F(GpuDevice, TransfersTakeEffectInTheirOrder) {
  EXPECT_TRUE(after_random_transfers(*open_device(kGpu)) ==
              after_random_transfers(*open_device("cpu")));
}

// Neighbours on the heap can share a page.
TEST_F(GpuDevice, MirrorsCarryDataBothWaysAndOutliveTheDevice) {
  constexpr std::size_t kCount = 30001;
  std::vector<float> host(2 * kCount);
  const std::span sent = std::span(host).first(kCount);
  const std::span received = std::span(host).last(kCount);
  auto gpu = open_device(kGpu);
  const auto up = gpu->mirror(std::as_writable_bytes(sent));
  const auto down = gpu->mirror(std::as_writable_bytes(received));
  for (const float first : {1.0F, 7.0F}) {
    std::iota(sent.begin(), sent.end(), first);
    up->upload();
    down->download(up->twin());
    if (first > 1) gpu.reset();
    down->wait();
    EXPECT_TRUE(std::ranges::equal(sent, received));
  }
}

TEST_F(GpuDevice, NamesTheSizeAndTheSettingWhenMemoryRunsOut) {
  Rig rig;
  rig.configure("CartPole-v1", "a3c");
  const auto gpu = open_device(kGpu, rig.experiment->cuda);
  EXPECT_THAT(error_of([&] { gpu->allocate(std::size_t{4000} << 30); }),
              testing::ContainsRegex("cuda:0 is out of memory: 4000.0 GiB more.*actors.envs_each"));
  EXPECT_LT(error_against_cpu(*gpu, op_cases().front()), 1e-5);  // and it still works
}

TEST_F(GpuDevice, IsListedAndAnAbsentOneIsRefused) {
  EXPECT_THAT(troupe_command({"list", "devices"}).out, testing::ContainsRegex("cuda:0.*sm_"));
  EXPECT_THAT(train("CartPole-v1", "a3c", {"device=cuda:999"}),
              Exits(2, "CUDA offers only cuda:0"));
}

}  // namespace
}  // namespace troupe::test
