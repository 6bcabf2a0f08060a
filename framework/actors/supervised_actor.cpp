#include <caf/send.hpp>

#include "protocol.h"

namespace troupe::actors {

std::string describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "something was thrown that is not a std::exception";
  }
}

SupervisedActor::SupervisedActor(caf::actor_config& config, RunContextPtr context,
                                 caf::actor supervisor)
    : caf::event_based_actor(config),
      context_(std::move(context)),
      supervisor_(std::move(supervisor)) {
  set_exception_handler([this](std::exception_ptr& exception) {
    try {
      std::rethrow_exception(exception);
    } catch (const Divergence& divergence) {
      send(supervisor_, Failure{divergence.what(), true});
    } catch (...) {
      send(supervisor_, Failure{describe(exception)});
    }
    return caf::make_error(caf::exit_reason::unhandled_exception);
  });
}

EnvHooks SupervisedActor::hooks(Heartbeat& heartbeat) {
  return {&heartbeat,
          [self = address()] { caf::anon_send(caf::actor_cast<caf::actor>(self), Continue{}); }};
}

void SupervisedActor::report(const EnvironmentCrash& crash) {
  crashed_ = true;
  send(supervisor_, Crash{crash.what()});
}

}  // namespace troupe::actors
