// A question is the achieved goals and then the desired ones, as f32. Its answer is an f64 reward
// for each, and then a u8 for each that says whether it ends the task.
#include "python_goals.h"

#include <cstring>

namespace troupe {

GoalJudge start_goal_judge(EnvProcessRecipe recipe) {
  recipe.setup.update({{"judges_goals", true}, {"draws", false}});
  return [process = std::make_shared<HelperProcess>(std::move(recipe)),
          question = std::vector<float>()](std::span<const float> achieved,
                                           std::span<const float> desired,
                                           std::span<Outcome> outcomes) mutable {
    question.assign(achieved.begin(), achieved.end());
    question.insert(question.end(), desired.begin(), desired.end());
    process->send({wire::Kind::goals, std::as_bytes(std::span(question))});
    const std::span<const std::byte> answer = process->receive();
    if (answer.size() != outcomes.size() * (sizeof(double) + 1))
      throw Error("the rewards for other goals have the wrong size");
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      std::memcpy(&outcomes[i].reward, &answer[i * sizeof(double)], sizeof(double));
      outcomes[i].terminated = answer.last(outcomes.size())[i] != std::byte{0};
    }
  };
}

}  // namespace troupe
