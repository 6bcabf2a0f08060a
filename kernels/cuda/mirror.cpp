#include "cuda/mirror.h"

namespace troupe::cuda {
namespace {

class PinnedMirror final : public Mirror {
 public:
  PinnedMirror(std::shared_ptr<Context> context, std::span<std::byte> host)
      : context_(std::move(context)),
        host_(host),
        twin_(context_->allocate(host.size())),
        ready_(new_event()),
        copied_(new_event()) {
    const cudaError_t status = cudaHostRegister(host.data(), host.size(), cudaHostRegisterPortable);
    pinned_ = status == cudaSuccess;
    // Where the system cannot pin it, for whatever reason, the copies still work, though they wait.
    if (!pinned_) cudaGetLastError();
  }

  ~PinnedMirror() override {
    const auto lock = exclude_captures();
    cudaSetDevice(context_->ordinal());
    cudaEventSynchronize(copied_.get());
    if (pinned_) cudaHostUnregister(host_.data());
  }

  void upload() override {
    context_->make_current();
    copy_in(context_->upload_stream(), twin_.get(), host_.data(), cudaMemcpyHostToDevice);
  }

  void release() override {
    context_->make_current();
    make_wait(context_->upload_stream());
  }

  const std::byte* twin() override {
    context_->make_current();
    check(cudaStreamWaitEvent(context_->stream(), copied_.get(), 0), "wait for a copy");
    return twin_.get();
  }

  void download(const void* from) override {
    twin();  // an earlier download may still be reading it
    context_->transfers().add({Transfer::Kind::copy, twin_.get(), from, host_.size()});
    make_wait(context_->download_stream());
    copy_in(context_->download_stream(), host_.data(), twin_.get(), cudaMemcpyDeviceToHost);
  }

  void wait() const override {
    context_->make_current();
    check(cudaEventSynchronize(copied_.get()), "finish a download");
  }

 private:
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;

  static Event new_event() {
    return create<Event>("create an event", cudaEventCreateWithFlags, cudaEventDisableTiming);
  }

  /// Makes a stream wait for the device's work so far.
  void make_wait(cudaStream_t stream) {
    context_->transfers().flush();
    check(cudaEventRecord(ready_.get(), context_->stream()), "record an event");
    check(cudaStreamWaitEvent(stream, ready_.get(), 0), "wait for the stream");
  }

  void copy_in(cudaStream_t stream, void* to, const void* from, cudaMemcpyKind kind) {
    check(cudaMemcpyAsync(to, from, host_.size(), kind, stream), "start a copy");
    check(cudaEventRecord(copied_.get(), stream), "record an event");
  }

  std::shared_ptr<Context> context_;
  std::span<std::byte> host_;
  bool pinned_ = false;
  DeviceMemory twin_;
  Event ready_;   ///< The device has done its work on the twin.
  Event copied_;  ///< The last copy between the host and the twin is done.
};

}  // namespace

std::unique_ptr<Mirror> make_mirror(std::shared_ptr<Context> context, std::span<std::byte> host) {
  return std::make_unique<PinnedMirror>(std::move(context), host);
}

}  // namespace troupe::cuda
