add_library(troupe_envs STATIC
  builtin_envs.cpp drawing.cpp
  classic_control/acrobot.cpp classic_control/cartpole.cpp classic_control/mountain_car.cpp
  classic_control/pendulum.cpp
  pixel_games/brick_breaker.cpp pixel_games/canvas.cpp pixel_games/paddle_duel.cpp
  puzzles/cue_corridor.cpp puzzles/pick_order.cpp)
target_include_directories(troupe_envs PUBLIC .)
target_link_libraries(troupe_envs PUBLIC troupe_public PRIVATE $<LINK_ONLY:troupe_agent>)
