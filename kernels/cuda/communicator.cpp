// The few calls of NCCL 2 that are needed are declared here, so that a build needs none of it.
#include "cuda/communicator.h"

#include <dlfcn.h>

#include <array>

#include <algorithm>
#include "device.h"

namespace troupe::cuda {
namespace {

using UniqueId = std::array<char, 128>;
constexpr int kNcclUint8 = 1, kNcclFloat32 = 7, kNcclSum = 0;

template <class Function>
Function* nccl_function(const char* name) {
  void* library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function != nullptr) return reinterpret_cast<Function*>(function);
  throw DeviceError(
      std::string("several learners on GPUs need NCCL; add its folder to LD_LIBRARY_PATH (") +
      dlerror() + ")");
}

template <class... Arguments>
void call_nccl(const char* name, Arguments... arguments) {
  const int status = nccl_function<int(Arguments...)>(name)(arguments...);
  if (status == 0) return;
  throw DeviceError(std::string(name) +
                    " failed: " + nccl_function<const char*(int)>("ncclGetErrorString")(status));
}

}  // namespace

Communicator::Communicator(Collectives& learners, cudaStream_t stream) : stream_(stream) {
  // Rank 0's id serves all. The others make one too, to show that they have NCCL.
  std::vector<UniqueId> ids(learners.size());
  UniqueId own{};
  std::string failure = "another learner cannot start NCCL";
  try {
    call_nccl("ncclGetUniqueId", &own);
  } catch (const DeviceError& error) {
    failure = error.what();
    own = {};
  }
  learners.gather(&own, ids.data(), sizeof own);
  if (std::ranges::count(ids, UniqueId{}) > 0) throw DeviceError(failure);
  try {
    call_nccl("ncclCommInitRank", &handle_, learners.size(), ids[0], learners.rank());
  } catch (const DeviceError& error) {
    throw DeviceError(std::string(error.what()) + "; each learner needs a GPU of its own");
  }
}

void Communicator::sum(const float* own, float* total, std::size_t count) const {
  call_nccl("ncclAllReduce", own, total, count, kNcclFloat32, kNcclSum, handle_, stream_);
}

void Communicator::gather(const void* own, void* all, std::size_t bytes) const {
  call_nccl("ncclAllGather", own, all, bytes, kNcclUint8, handle_, stream_);
}

}  // namespace troupe::cuda
