troupe_layer(agent
  SOURCES actor_critic.cpp actor_settings.cpp
          catalog.cpp collector.cpp credits.cpp device_check.cpp direction.cpp
          env_section.cpp evaluation_settings.cpp
          evaluation.cpp experiment.cpp far_inputs.cpp learner.cpp machine.cpp memory_estimate.cpp model.cpp normalization.cpp
          observation_inputs.cpp placement.cpp player.cpp plugins.cpp policy.cpp producer.cpp
          rehearsal.cpp roster.cpp rounds.cpp schedule_inputs.cpp
          statistics.cpp tasks.cpp time_split.cpp trainer.cpp update_program.cpp
  USES troupe_bridge troupe_data)
