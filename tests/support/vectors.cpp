#include "support/vectors.h"

#include "support/process.h"

namespace troupe::test {

Json recorded(const std::string& peer) {
  return Json::parse(read_file(source_path("tests/reference/" + peer + ".json")));
}

HostTensor tensor_from(const Json& record) {
  const std::string name = record.at("dtype").get<std::string>();
  const DType dtype = name == "u8" ? DType::u8 : name == "i32" ? DType::i32 : DType::f32;
  return HostTensor::from_values({dtype, record.at("shape").get<Shape>()},
                                 record.at("values").get<std::vector<double>>());
}

}  // namespace troupe::test
