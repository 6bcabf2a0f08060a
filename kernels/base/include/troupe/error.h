#pragma once

#include <stdexcept>

namespace troupe {

/// Every failure that Troupe reports. The message is meant for the user and names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A request that is wrong as written, such as a config or a command line. No work was done.
class ConfigError : public Error {
 public:
  using Error::Error;
};

}  // namespace troupe
