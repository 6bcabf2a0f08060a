#include "signature.h"

#include <algorithm>
#include <map>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

bool is_variable(std::string_view type) {
  return type.size() == 1 && type[0] >= 'A' && type[0] <= 'Z';
}

bool is_type(std::string_view type) {
  for (int i = 0; i <= static_cast<int>(DType::i64); ++i) {
    if (type == name_of(static_cast<DType>(i))) return true;
  }
  return is_variable(type);
}

/// Binds type variables on first sight and holds them to it afterwards.
class Unifier {
 public:
  bool match(const std::string& general, const std::string& specific) {
    if (!is_variable(general)) return general == specific;
    if (specific == "void") return false;
    if (general == "T" && specific != "T" && specific != "f32" && specific != "f64") return false;
    return bound_.try_emplace(general, specific).first->second == specific;
  }

 private:
  std::map<std::string, std::string> bound_;
};

}  // namespace

Signature Signature::parse(std::string_view text) {
  const auto malformed = [&] {
    return Error("cannot read the signature \"" + std::string(text) +
                 "\"; one looks like \"(x: T, index: i32) -> T\"");
  };
  const std::size_t close = text.find(") -> ");
  if (!text.starts_with('(') || close == std::string_view::npos) throw malformed();

  Signature signature;
  signature.output = trim(text.substr(close + 5));
  if (!is_type(signature.output) && !signature.returns_void()) throw malformed();
  for (std::string_view rest = text.substr(1, close - 1); !trim(rest).empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    std::string_view type = rest.substr(0, comma);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
    type = trim(type.substr(type.find(':') + 1));  // npos + 1 is 0: the name is optional

    if (signature.variadic) throw malformed();
    const bool in_place = type.starts_with("inout ");
    if (in_place) type.remove_prefix(6);
    signature.variadic = type.ends_with("...");
    if (signature.variadic) type.remove_suffix(3);
    if (!is_type(type) || (in_place && !signature.returns_void())) throw malformed();
    signature.inputs.push_back({std::string(type), in_place});
  }
  return signature;
}

Signature Signature::of(const std::vector<TensorType>& inputs, std::string_view output) {
  Signature signature;
  for (const TensorType& input : inputs) {
    signature.inputs.push_back({std::string(name_of(input.dtype))});
  }
  signature.output = output;
  return signature;
}

bool Signature::admits(const Signature& narrower) const {
  if (variadic ? narrower.inputs.size() < inputs.size()
               : narrower.variadic || narrower.inputs.size() != inputs.size()) {
    return false;
  }
  Unifier unifier;
  for (std::size_t i = 0; i < narrower.inputs.size(); ++i) {
    const Parameter& ours = inputs[std::min(i, inputs.size() - 1)];
    if (!unifier.match(ours.type, narrower.inputs[i].type)) return false;
    if (narrower.inputs[i].in_place && !ours.in_place) return false;
  }
  return narrower.output.empty() || unifier.match(output, narrower.output);
}

std::string Signature::to_string() const {
  std::string text = "(";
  for (const Parameter& input : inputs) {
    if (text.size() > 1) text += ", ";
    text += (input.in_place ? "inout " : "") + input.type;
  }
  text += variadic ? "...)" : ")";
  return output.empty() ? text : text + " -> " + output;
}

}  // namespace troupe
