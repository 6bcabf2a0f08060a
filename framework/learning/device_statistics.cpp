#include "running_statistics.h"
#include "troupe/ops.h"

namespace troupe {
namespace {

constexpr const char *kSamples = "samples", *kKnown = "known";

/// The statistics of one column. Those so far lie in the input `kKnown` of the plan that merges.
class ColumnOnDevice {
 public:
  ColumnOnDevice(const Model& model, VariableStore& store, NormalizedColumn column,
                 std::int64_t rows)
      : column_(std::move(column)),
        device_(&store.device()),
        merging_(compile_merging(model, store, rows)),
        writing_(compile_writing(model, store)) {}

  void load_samples(const DeviceRollout& rollout, std::size_t index, std::size_t count) const {
    const Port port = merging_.input(kSamples);
    device_->copy(port.address + index * (port.bytes / count),
                  column_.field ? rollout.seen[*column_.field] : rollout.returns,
                  port.bytes / count);
  }
  void write_ahead() const {
    merging_.run();
    if (column_.is_written_ahead(has_data_)) write(merging_.output(0));
  }
  void keep_merged() {
    device_->copy(known().address, merging_.output(0).address, known().bytes);
    has_data_ = true;
  }
  void write() const { write(known()); }

  void download(Moments& moments) const {
    std::vector<math::Moment> values(column_.width);
    device_->download(values.data(), known().address, known().bytes);
    device_->synchronize();
    moments.count = values[0].count;
    for (std::size_t i = 0; i < values.size(); ++i) moments.set(i, values[i]);
  }
  void upload(const Moments& moments) {
    std::vector<math::Moment> values(column_.width);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = moments.at(i);
    device_->upload(known().address, values.data(), known().bytes);
    device_->synchronize();
    has_data_ = moments.count > 0;
  }

 private:
  Port known() const { return merging_.input(kKnown); }
  Expr known_in(Trace& trace) const {
    return trace.input(kKnown, {DType::f64, {1, column_.width, math::Moment::kSize}});
  }

  void write(Port moments) const {
    device_->copy(writing_.input(kKnown).address, moments.address, moments.bytes);
    writing_.run();
  }

  Plan compile_merging(const Model& model, VariableStore& store, std::int64_t rows) const {
    constexpr std::int64_t kRowsInPart = 32, kMostThreads = 1 << 16;
    Layout layout = model.layout;
    Trace trace(*model.ops, layout, model.learners);
    const auto in_parts = [&](const char* op, Expr x, std::int64_t most) {
      const std::int64_t parts = std::clamp<std::int64_t>(x.size(0) / kRowsInPart, 1, most);
      return trace.call(op, {x}, {{"parts", parts}});
    };
    const DType dtype = column_.field ? DType::f32 : DType::f64;
    Expr moments = in_parts("moments", trace.input(kSamples, {dtype, {rows, column_.width}}),
                            kMostThreads / column_.width + 1);
    while (moments.size(0) > 1) moments = in_parts("merge_moments", moments, kMostThreads);
    moments =
        in_parts("merge_moments", concat({known_in(trace), trace.of_all_learners(moments)}, 0), 1);
    return store.compile(lower(trace, {moments}, packing_for(*device_)));
  }

  Plan compile_writing(const Model& model, VariableStore& store) const {
    Layout layout = model.layout;
    Trace trace(*model.ops, layout);
    const Expr values = trace.call("scale_moments", {known_in(trace)},
                                   {{"scaling", static_cast<std::int64_t>(column_.scaling())},
                                    {"first", column_.first_deviation}});
    std::int64_t row = 0;
    for (const std::string& name : {column_.mean_name(), column_.deviation_name()}) {
      trace.assign(trace.state(Layout::kWeights, layout.at(name).offset, {1, column_.width}),
                   slice(values, 0, row++, 1));
    }
    return store.compile(lower(trace, {}, packing_for(*device_)));
  }

  NormalizedColumn column_;
  Device* device_;
  Plan merging_, writing_;
  bool has_data_ = false;
};

class DeviceStatistics final : public RunningStatistics {
 public:
  DeviceStatistics(const Model& model, VariableStore& store, int actors, std::int64_t rows)
      : actors_(actors), env_(model.env), stored_(model.normalized, env_) {
    for (const NormalizedColumn& column : model.normalized)
      columns_.emplace_back(model, store, column, actors * rows);
  }

  void write_ahead(std::span<const DeliveryPtr> batch) override {
    for (const ColumnOnDevice& column : columns_) {
      std::size_t index = 0;
      for (const DeliveryPtr& delivery : batch) {
        if (const auto* own = std::get_if<DeviceRollout>(&delivery->payload))
          column.load_samples(*own, index++, actors_);
      }
      column.write_ahead();
    }
    is_merged_ = true;
  }

  /// The whole batch has been merged already, so its first delivery stands for all.
  void add(const Delivery& /*delivery*/) override {
    if (!std::exchange(is_merged_, false)) return;
    for (ColumnOnDevice& column : columns_) column.keep_merged();
  }

  void write() override {
    for (const ColumnOnDevice& column : columns_) column.write();
  }

  void save(NamedTensors& checkpoint) override {
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].download(stored_.moments()[i]);
    stored_.save(checkpoint);
  }

  void load(const NamedTensors& checkpoint) override {
    stored_.load(checkpoint);
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].upload(stored_.moments()[i]);
  }

 private:
  int actors_;
  EnvSetup env_;
  Normalizer stored_;  ///< Only for its form in a checkpoint.
  std::vector<ColumnOnDevice> columns_;
  bool is_merged_ = false;
};

}  // namespace

std::unique_ptr<RunningStatistics> statistics_on_device(const Model& model, VariableStore& store,
                                                        int actors, std::int64_t rows) {
  return std::make_unique<DeviceStatistics>(model, store, actors, rows);
}

}  // namespace troupe
