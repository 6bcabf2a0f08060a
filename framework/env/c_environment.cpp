#include "c_environment.h"

#include <fmt/core.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <variant>

#include "spec_json.h"

namespace troupe {
namespace {

using OptionValues = std::map<std::string, std::variant<double, std::string>>;

void require_success(const char* failure) {
  if (failure != nullptr) throw Error(failure);
}

/// Serves one call of `describe`, which has the config, or of `create`, which has only the values
/// that `describe` read. An exception must not pass through C, so it waits until the call is over.
class OptionsForC final : public TroupeOptions {
 public:
  OptionsForC(const Options* options, OptionValues read_before)
      : TroupeOptions{sizeof(TroupeOptions), read_number, read_text},
        values(std::move(read_before)),
        options_(options) {}

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  mutable OptionValues values;

 private:
  /// Gives null after a failure.
  template <class T, class Read>
  static const T* read(const TroupeOptions* base, const char* name, Read from_config) {
    const auto& self = *static_cast<const OptionsForC*>(base);
    try {
      if (self.options_ != nullptr && !self.values.contains(name)) {
        self.values[name] = from_config(*self.options_);
      }
      const auto found = self.values.find(name);
      if (found != self.values.end() && std::holds_alternative<T>(found->second)) {
        return &std::get<T>(found->second);
      }
      throw Error(fmt::format("it reads the option {}, which describe did not read so", name));
    } catch (...) {
      if (!self.failure_) self.failure_ = std::current_exception();
      return nullptr;
    }
  }

  static double read_number(const TroupeOptions* base, const char* name, double fallback,
                            double low, double high, const char* help) {
    const auto* value = read<double>(base, name, [&](const Options& options) {
      return options.number(name, fallback, {low, high}, help != nullptr ? help : "");
    });
    return value != nullptr ? *value : fallback;
  }

  static const char* read_text(const TroupeOptions* base, const char* name, const char* fallback,
                               const char* help) {
    if (fallback == nullptr) fallback = "";
    const auto* value = read<std::string>(base, name, [&](const Options& options) {
      return options.text(name, fallback, help != nullptr ? help : "");
    });
    return value != nullptr ? value->c_str() : fallback;
  }

  const Options* options_;
  mutable std::exception_ptr failure_;
};

class CEnvironment final : public Environment {
 public:
  CEnvironment(const TroupeEnv& table, const EnvSpec& spec, const OptionValues& values)
      : table_(table),
        instance_(nullptr, table.destroy),
        leaves_(leaf_types(spec.observation).size()),
        masks_(spec.action_masks) {
    const OptionsForC options(nullptr, values);
    void* instance = nullptr;
    require_success(table.create(table.context, &options, &instance));
    instance_.reset(instance);
    options.rethrow();
  }

  void reset(Random& random, Observation observation) override {
    TroupeStep step = blank_step(observation);
    require_success(table_.reset(instance_.get(), random.bits(), &step));
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    TroupeStep step = blank_step(observation);
    const void* parts = action.values.empty() ? static_cast<const void*>(action.choices.data())
                                              : action.values.data();
    require_success(table_.step(instance_.get(), parts, &step));
    return {step.reward, step.terminated != 0, step.truncated != 0};
  }

  void metrics(std::span<double> values) const override {
    if (table_.metrics != nullptr) table_.metrics(instance_.get(), values.data());
  }

  bool save(ByteWriter& writer) const override {
    if (table_.save == nullptr) return false;
    std::vector<std::byte> state(table_.save(instance_.get(), nullptr, 0));
    table_.save(instance_.get(), state.data(), state.size());
    writer.write(state);
    return true;
  }

  void load(ByteReader& reader) override {
    if (table_.load == nullptr) throw Error("it no longer has a load");
    std::vector<std::byte> state;
    reader.read(state);
    require_success(table_.load(instance_.get(), state.data(), state.size()));
  }

 private:
  TroupeStep blank_step(Observation observation) {
    for (std::size_t i = 0; i < leaves_.size(); ++i) leaves_[i] = observation.bytes(i).data();
    return {sizeof(TroupeStep), leaves_.data(),
            masks_ ? observation.action_mask().data() : nullptr};
  }

  TroupeEnv table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  std::vector<void*> leaves_;
  bool masks_;
};

}  // namespace

TroupeEnv checked_table(const TroupeEnv& table) {
  if (table.version != TROUPE_ENV_VERSION) {
    throw Error(fmt::format("it has version {} of the C interface, and this Troupe has version {}",
                            table.version, TROUPE_ENV_VERSION));
  }
  TroupeEnv known{};
  std::memcpy(&known, &table, std::min(table.size, sizeof known));
  const std::pair<const char*, bool> required[] = {
      {"size", table.size >= offsetof(TroupeEnv, metrics)},
      {"id", known.id != nullptr},
      {"describe", known.describe != nullptr},
      {"create", known.create != nullptr},
      {"destroy", known.destroy != nullptr},
      {"reset", known.reset != nullptr},
      {"step", known.step != nullptr},
      {"load to go with its save", known.load != nullptr || known.save == nullptr}};
  for (const auto& [name, present] : required) {
    if (!present) throw Error(fmt::format("its TroupeEnv has no {}", name));
  }
  if (known.help == nullptr) known.help = "";
  return known;
}

EnvFactory make_c_environment(const TroupeEnv& table, const Options& options) {
  const OptionsForC reading(&options, {});
  const char* text = nullptr;
  const char* failure = table.describe(table.context, &reading, &text);
  reading.rethrow();
  if (failure != nullptr) throw ConfigError(fmt::format("{}: {}", table.id, failure));
  try {
    if (text == nullptr) throw Error("it is null");
    const EnvSpec spec = spec_from_json(parse_json(text));
    return EnvFactory::of(spec, [=, values = reading.values] {
      return std::make_unique<CEnvironment>(table, spec, values);
    });
  } catch (const Error& error) {
    throw ConfigError(
        fmt::format("the spec that {} describes is wrong: {}", table.id, error.what()));
  }
}

}  // namespace troupe
