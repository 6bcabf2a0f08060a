add_library(troupe_agents STATIC a3c/a3c.cpp builtin_agents.cpp impala/impala.cpp ppo/ppo.cpp)
target_include_directories(troupe_agents PUBLIC .)
target_link_libraries(troupe_agents PUBLIC troupe_public PRIVATE $<LINK_ONLY:troupe_agent>)
