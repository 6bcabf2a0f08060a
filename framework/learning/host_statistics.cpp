#include "running_statistics.h"

namespace troupe {
namespace {

class HostStatistics final : public RunningStatistics {
 public:
  HostStatistics(const Model& model, VariableStore& store)
      : store_(&store), env_(model.env), normalizer_(model.normalized, env_) {}

  void write_ahead(std::span<const DeliveryPtr> batch) override {
    moments_.clear();
    for (const DeliveryPtr& delivery : batch) moments_.emplace_back(delivery->report.moments);
    normalizer_.write_ahead(moments_, *store_, store_->layout());
  }
  void add(const Delivery& delivery) override { normalizer_.add(delivery.report.moments); }
  void write() override { normalizer_.write(*store_, store_->layout()); }

  void save(NamedTensors& checkpoint) override { normalizer_.save(checkpoint); }
  void load(const NamedTensors& checkpoint) override { normalizer_.load(checkpoint); }

 private:
  VariableStore* store_;
  EnvSetup env_;
  Normalizer normalizer_;
  std::vector<std::span<const Moments>> moments_;  ///< Reused, to avoid allocations.
};

}  // namespace

std::unique_ptr<RunningStatistics> statistics_on_host(const Model& model, VariableStore& store) {
  return std::make_unique<HostStatistics>(model, store);
}

}  // namespace troupe
