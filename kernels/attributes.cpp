#include "troupe/error.h"
#include "troupe/op.h"

namespace troupe {
namespace {

template <class T>
const T& lookup(const Attributes::Map& values, std::string_view name, const char* kind) {
  const auto found = values.find(name);
  const T* value = found == values.end() ? nullptr : std::get_if<T>(&found->second);
  if (value == nullptr) throw Error("the attribute " + std::string(name) + " must be " + kind);
  return *value;
}

}  // namespace

std::int64_t Attributes::integer(std::string_view name) const {
  return lookup<std::int64_t>(values_, name, "an integer");
}
double Attributes::number(std::string_view name) const {
  const auto found = values_.find(name);
  if (found != values_.end() && std::holds_alternative<std::int64_t>(found->second)) {
    return static_cast<double>(integer(name));
  }
  return lookup<double>(values_, name, "a real number");
}
const std::string& Attributes::text(std::string_view name) const {
  return lookup<std::string>(values_, name, "a string");
}
const Shape& Attributes::shape(std::string_view name) const {
  return lookup<Shape>(values_, name, "a shape");
}

}  // namespace troupe
