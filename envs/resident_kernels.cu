// The kernels of the built-in resident environments. They are a module, which only a GPU run loads.
#include "classic_control/acrobot.h"
#include "classic_control/cartpole.h"
#include "classic_control/mountain_car.h"
#include "classic_control/pendulum.h"
#include "pixel_games/brick_breaker.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define TROUPE_EXPORT_KERNEL(name, Rules)                                                   \
  extern "C" [[gnu::visibility("default")]] const char* troupe_step_##name(                 \
      const troupe::Rules& rules, const troupe::detail::ResidentStep& step, void* stream) { \
    return troupe::detail::start_on_gpu(rules, step, stream);                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

TROUPE_EXPORT_KERNEL(acrobot, Acrobot)
TROUPE_EXPORT_KERNEL(brick_breaker, BrickBreaker)
TROUPE_EXPORT_KERNEL(cartpole, CartPole)
TROUPE_EXPORT_KERNEL(mountain_car, MountainCar)
TROUPE_EXPORT_KERNEL(pendulum, Pendulum)
