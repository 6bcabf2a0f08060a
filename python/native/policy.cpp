// `TrainedPolicy` as C functions, for ctypes. One that can fail gives an outcome as JSON, which
// stays valid until the next call with the same handle.
#include <algorithm>
#include <numeric>

#include "requests.h"

namespace troupe::python {
namespace {

struct Handle {
  template <class Work>
  const char* reply(Work work) {
    outcome = text_of(outcome_of(work));
    return outcome.c_str();
  }

  std::unique_ptr<TrainedPolicy> policy;
  std::vector<std::size_t> leaf_bytes;
  std::size_t mask_size = 0;
  TrainedPolicy::Request request;
  TrainedPolicy::Answer answer;
  std::string outcome;
};

void describe_leaves(const Space& space, const Json& keys, Handle& handle, Json& leaves) {
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    Json longer = keys;
    longer.push_back(space.keys()[i]);
    describe_leaves(space.parts()[i], longer, handle, leaves);
  }
  if (space.is_composite()) return;
  const TensorType& type = space.type();
  leaves.push_back({{"keys", keys}, {"shape", type.shape}, {"dtype", name_of(type.dtype)}});
  handle.leaf_bytes.push_back(type.bytes());
}

Json load(Handle& handle, const Json& request) {
  const auto notices = std::make_shared<Json>(Json::array());
  WeightsRequest weights{
      .on_notice = [notices](const std::string& text) { notices->push_back(text); }};
  take_weights(request, weights);
  handle.policy = StoredRun(request.at("run")).policy(weights);
  handle.policy->seed(request.at("seed"));

  const EnvSpec& spec = handle.policy->spec();
  const std::vector<std::int64_t> counts = spec.action.counts();
  handle.mask_size = std::reduce(counts.begin(), counts.end());
  Json leaves = Json::array();
  describe_leaves(spec.observation, Json::array(), handle, leaves);
  return {{"leaves", leaves},
          {"action_shape", spec.action.type().shape},
          {"choices", handle.mask_size},
          {"has_masks", spec.action_masks},
          {"state_size", handle.policy->state_size()},
          {"notices", *notices}};
}

}  // namespace

extern "C" {

Handle* troupe_python_new() { return new (std::nothrow) Handle; }
void troupe_python_free(Handle* handle) { delete handle; }

const char* troupe_python_load(Handle* handle, const char* request) {
  return handle->reply([&] { return load(*handle, Json::parse(request)); });
}

/// `arrays` holds the leaves of the observation, then the mask, then the state, with null for what
/// is absent. It gives null if all is well, since parsing an outcome would take longer than acting.
const char* troupe_python_act(Handle* handle, std::int64_t rows, void* const* arrays, bool sample,
                              double temperature, bool value) {
  try {
    TrainedPolicy::Request& request = handle->request;
    request.observations.clear();
    for (const std::size_t bytes : handle->leaf_bytes) {
      const auto* leaf = static_cast<const std::byte*>(*arrays++);
      request.observations.emplace_back(leaf, leaf == nullptr ? 0 : rows * bytes);
    }
    request.rows = rows;
    request.mask = {static_cast<const std::uint8_t*>(arrays[0]),
                    arrays[0] == nullptr ? 0 : rows * handle->mask_size};
    request.state = {static_cast<float*>(arrays[1]),
                     static_cast<std::size_t>(rows * handle->policy->state_size())};
    request.sample = sample;
    request.temperature = temperature;
    request.value = value;
    handle->answer = handle->policy->act(request);
    return nullptr;
  } catch (...) {
    return handle->reply([]() -> Json { throw; });
  }
}

/// Makes the weights the answer, and gives their shapes.
const char* troupe_python_weights(Handle* handle) {
  return handle->reply([&] {
    Json shapes = Json::object();
    for (auto& [name, weights] : handle->policy->weights()) {
      shapes[name] = weights.shape;
      handle->answer[name] = std::move(weights.values);
    }
    return shapes;
  });
}

/// Copies a part of the last answer. Returns false unless it has that part, of that size.
bool troupe_python_take(Handle* handle, const char* name, float* values, std::size_t size) {
  const auto found = handle->answer.find(name);
  if (size == 0) return true;
  if (found == handle->answer.end() || found->second.size() != size) return false;
  std::ranges::copy(found->second, values);
  return true;
}

}  // extern "C"

}  // namespace troupe::python
