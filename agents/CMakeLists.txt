add_library(troupe_agents STATIC
  a3c/a3c.cpp async_q/async_q.cpp bc/bc.cpp builtin_agents.cpp d4pg/d4pg.cpp ddpg/ddpg.cpp dqn/dqn.cpp
  himn/himn.cpp himn/spatial_gru.cpp impala/impala.cpp iql/iql.cpp
  pathnet/pathnet.cpp pathnet/picture.cpp pathnet/tournament.cpp ppo/ppo.cpp pqn/pqn.cpp sac/sac.cpp tqc/tqc.cpp)
target_include_directories(troupe_agents PUBLIC .)
target_link_libraries(troupe_agents PUBLIC troupe_public PRIVATE $<LINK_ONLY:troupe_agent>)
