#include "cuda/transfers.h"

#include <algorithm>
#include <cstring>

namespace troupe::cuda {
namespace {

AddressRange source_of(const Transfer& t) { return AddressRange::of(t.from, t.rows * t.bytes); }

AddressRange target_of(const Transfer& t) {
  return AddressRange::of(t.to, (t.rows - 1) * t.pitch + t.bytes);
}

/// As when two rollouts fill their shares of the same steps.
bool interleave(const Transfer& a, const Transfer& b) {
  if (a.pitch != b.pitch || a.pitch == 0) return false;
  if (target_of(b).begin < target_of(a).begin) return interleave(b, a);
  const std::size_t column = (target_of(b).begin - target_of(a).begin) % a.pitch;
  return column >= a.bytes && column + b.bytes <= a.pitch;
}

bool order_matters(const Transfer& a, const Transfer& b) {
  return target_of(a).overlaps(source_of(b)) || source_of(a).overlaps(target_of(b)) ||
         (target_of(a).overlaps(target_of(b)) && !interleave(a, b));
}

}  // namespace

void Transfers::add(const Transfer& transfer) {
  const std::size_t total = transfer.rows * transfer.bytes;
  if (total == 0) return;
  const bool on_device = transfer.kind == Transfer::Kind::copy;
  if (total > (on_device ? kMostElements : kBlockBytes)) return copy_large(transfer);

  Transfer staged = transfer;
  if (transfer.kind == Transfer::Kind::upload) {
    staged.from = std::memcpy(borrow(total), transfer.from, total);
  } else if (transfer.kind == Transfer::Kind::download) {
    staged.to = borrow(total);
    staged.pitch = transfer.bytes;
    to_hand_over_.push_back(transfer);
    to_hand_over_.back().from = staged.to;
  }
  gather(staged);
}

void Transfers::gather(const Transfer& transfer) {
  const auto conflicts = [&](const Transfer& other) { return order_matters(other, transfer); };
  if (gathered_.size() == Moves::kCapacity || std::ranges::any_of(gathered_, conflicts)) flush();
  gathered_.push_back(transfer);
}

void Transfers::copy_large(const Transfer& transfer) {
  flush();
  const cudaMemcpyKind kind = transfer.kind == Transfer::Kind::copy     ? cudaMemcpyDeviceToDevice
                              : transfer.kind == Transfer::Kind::upload ? cudaMemcpyHostToDevice
                                                                        : cudaMemcpyDeviceToHost;
  check(transfer.rows == 1
            ? cudaMemcpyAsync(transfer.to, transfer.from, transfer.bytes, kind, stream_)
            : cudaMemcpy2DAsync(transfer.to, transfer.pitch, transfer.from, transfer.bytes,
                                transfer.bytes, transfer.rows, kind, stream_),
        "start a copy");
}

std::byte* Transfers::borrow(std::size_t bytes) {
  bytes = align_up(bytes);
  if (borrowed_ % kBlockBytes + bytes > kBlockBytes) borrowed_ = align_up(borrowed_, kBlockBytes);
  const std::size_t block = borrowed_ / kBlockBytes;
  if (block == blocks_.size()) {
    void* pinned = nullptr;
    check(cudaHostAlloc(&pinned, kBlockBytes, cudaHostAllocDefault), "allocate pinned memory");
    blocks_.emplace_back(pinned);
  }
  return static_cast<std::byte*>(blocks_[block].get()) +
         std::exchange(borrowed_, borrowed_ + bytes) % kBlockBytes;
}

void Transfers::flush() {
  if (gathered_.empty()) return;
  Moves moves{};
  for (const Transfer& t : gathered_) {
    moves.each[moves.size++] = Move::of(t.to, t.pitch, t.from, t.bytes, t.rows, t.bytes);
  }
  gathered_.clear();
  launch(stream_, moves);
}

void Transfers::finish() {
  flush();
  check(cudaStreamSynchronize(stream_), "finish its work");
  for (const Transfer& transfer : to_hand_over_) copy_on_host(transfer);
  to_hand_over_.clear();
  borrowed_ = 0;
}

}  // namespace troupe::cuda
