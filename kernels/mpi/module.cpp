#include "mpi/module.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include <exception>
#include <utility>
#include "troupe/error.h"

namespace troupe {
namespace {

/// MPI's own errors are fatal to the job, as they are by default, so no call's status is read.
class MpiCollectives final : public Collectives {
 public:
  MpiCollectives(int learners, std::function<bool()> is_ending) : is_ending_(std::move(is_ending)) {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
    if (granted < MPI_THREAD_SERIALIZED) throw Error("this MPI cannot be called from any thread");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_split(MPI_COMM_WORLD, rank_ < learners ? 0 : 1, rank_, &learners_);
    MPI_Comm_size(learners_, &size_);
  }
  MpiCollectives(const MpiCollectives&) = delete;
  MpiCollectives& operator=(const MpiCollectives&) = delete;
  /// Without MPI_Finalize, the launcher ends the other ranks. With it, an error of rank 0 would be
  /// shown only once they had all ended, and a worker may wait long.
  ~MpiCollectives() override {
    const bool has_failed = rank_ == 0 && std::uncaught_exceptions() > 0;
    if (!given_up_ && !has_failed) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool has_given_up() const override { return given_up_; }

  void limit_next_wait(int seconds) override { limit_ = std::chrono::seconds(seconds); }

  void sum(const float* own, float* total, std::size_t count) override {
    for (std::size_t done = 0; done < count && !given_up_; done += kMostElements) {
      MPI_Iallreduce(own + done, total + done,
                     static_cast<int>(std::min(count - done, kMostElements)), MPI_FLOAT, MPI_SUM,
                     learners_, &request_);
      wait();
    }
  }

  void gather(const void* own, void* all, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes && !given_up_; done += kMostElements) {
      const auto count = static_cast<int>(std::min(bytes - done, kMostElements));
      MPI_Datatype run = MPI_BYTE, part = MPI_BYTE;
      if (bytes > kMostElements) {  // the learners' runs then lie `bytes` apart
        MPI_Type_contiguous(count, MPI_BYTE, &run);
        MPI_Type_create_resized(run, 0, static_cast<MPI_Aint>(bytes), &part);
        MPI_Type_commit(&part);
        MPI_Type_free(&run);
      }
      MPI_Iallgather(static_cast<const char*>(own) + done, count, MPI_BYTE,
                     static_cast<char*>(all) + done, part == MPI_BYTE ? count : 1, part, learners_,
                     &request_);
      wait();
      if (part != MPI_BYTE) MPI_Type_free(&part);
    }
  }

 private:
  static constexpr std::size_t kMostElements = 1 << 24;

  /// It spins at first, and then leaves the core to others. Open MPI kills a rank one second after
  /// its SIGTERM, and rank 0 needs most of that for saving.
  void wait() {
    using Clock = std::chrono::steady_clock;
    using std::chrono::milliseconds;
    const Clock::time_point began = Clock::now();
    std::optional<Clock::time_point> deadline;
    if (const auto limit = std::exchange(limit_, std::nullopt)) deadline = began + *limit;
    for (int done = 0; MPI_Test(&request_, &done, MPI_STATUS_IGNORE), done == 0;) {
      const Clock::time_point now = Clock::now();
      now - began < milliseconds(50) ? std::this_thread::yield()
                                     : std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (!deadline && is_ending_()) deadline = now + milliseconds(300);
      given_up_ = deadline && now > *deadline;
      if (given_up_) return;
    }
  }

  std::function<bool()> is_ending_;
  MPI_Comm learners_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  int rank_ = 0, size_ = 1;
  std::optional<std::chrono::seconds> limit_;
  bool given_up_ = false;
};

std::vector<std::string> gather_hosts() {
  int ranks = 0, length = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<char> own(MPI_MAX_PROCESSOR_NAME), all(own.size() * ranks);
  MPI_Get_processor_name(own.data(), &length);
  MPI_Allgather(own.data(), MPI_MAX_PROCESSOR_NAME, MPI_CHAR, all.data(), MPI_MAX_PROCESSOR_NAME,
                MPI_CHAR, MPI_COMM_WORLD);
  std::vector<std::string> hosts;
  for (std::size_t at = 0; at < all.size(); at += own.size()) hosts.emplace_back(&all[at]);
  return hosts;
}

}  // namespace
}  // namespace troupe

extern "C" [[gnu::visibility("default")]] void troupe_start_mpi(
    int learners, const std::function<bool()>& is_ending, troupe::MpiJob* job) {
  job->collectives = std::make_shared<troupe::MpiCollectives>(learners, is_ending);
  job->hosts = troupe::gather_hosts();
}
