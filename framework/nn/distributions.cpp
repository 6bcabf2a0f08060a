#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "choices.h"
#include "troupe/distribution.h"
#include "troupe/error.h"
#include "troupe/ops.h"

namespace troupe {
namespace {

/// Its exponential is exactly 0 and, unlike minus infinity, so is its product with 0.
constexpr double kImpossible = -1e30;

class Categorical final : public Distribution {
 public:
  Categorical(Expr logits, const std::vector<std::int64_t>& counts, Expr mask) {
    const std::int64_t total = std::reduce(counts.begin(), counts.end());
    if (logits.shape() != Shape{logits.size(0), total}) {
      throw Error("the logits " + to_string(logits.type()) + " do not fit choices among " +
                  to_string(counts));
    }
    logits_ = mask ? where(mask, logits, kImpossible) : logits;
    std::int64_t column = 0;
    for (auto run = counts.begin(); run != counts.end();) {
      const std::int64_t size = *run;
      const auto end = std::find_if(run, counts.end(), [&](auto other) { return other != size; });
      const std::int64_t parts = end - run;
      groups_.push_back(reshape(slice(logits_, 1, column, parts * size), {-1, parts, size}));
      column += parts * size;
      run = end;
    }
  }

  Expr sample() const override {
    return joined([](Expr logits, std::int64_t) {
      const Expr draws = logits.graph().random_uniform({logits.size(0), logits.size(1)});
      return choose(exp(log_softmax(logits)), draws);
    });
  }

  Expr mode() const override {
    return joined([](Expr logits, std::int64_t) { return argmax(logits); });
  }

  Expr log_prob(Expr actions) const override {
    const auto of_group = [&](Expr logits, std::int64_t first_part) {
      return pick(log_softmax(logits), slice(actions, 1, first_part, logits.size(1)));
    };
    return sum(joined(of_group), 1);
  }

  Expr entropy() const override {
    const auto of_group = [](Expr logits, std::int64_t) {
      const Expr log_probs = log_softmax(logits);
      return sum(exp(log_probs) * log_probs, -1);
    };
    return -sum(joined(of_group), 1);
  }

  DistributionParameters parameters() const override { return {.logits = logits_}; }

  Expr probabilities() const {
    return joined([](Expr logits, std::int64_t) {
      return reshape(exp(log_softmax(logits)), {logits.size(0), -1});
    });
  }

  Expr sample_at(Expr draws) const {
    return joined([&](Expr logits, std::int64_t first_part) {
      return choose(exp(log_softmax(logits)), slice(draws, 1, first_part, logits.size(1)));
    });
  }

 private:
  /// Puts `function(logits, first part)` of every group side by side.
  template <class Function>
  Expr joined(Function function) const {
    std::vector<Expr> results;
    std::int64_t first_part = 0;
    for (const Expr& logits : groups_) {
      results.push_back(function(logits, first_part));
      first_part += logits.size(1);
    }
    return concat(results, 1);
  }

  Expr logits_;
  /// Neighbouring parts of one size share their kernels, as [rows, parts, size].
  std::vector<Expr> groups_;
};

class Gaussian final : public Distribution {
 public:
  Gaussian(Expr mean, Expr log_std) : mean_(mean), log_std_(log_std) {}

  Expr sample() const override {
    return mean_ + exp(log_std_) * mean_.graph().random_normal(mean_.shape());
  }
  Expr mode() const override { return mean_; }
  Expr log_prob(Expr actions) const override {
    const Expr distance = (actions - mean_) * exp(-log_std_);
    return sum(-0.5 * square(distance) - (log_std_ + log_root_two_pi()), 1);
  }
  Expr entropy() const override {
    return sum(broadcast_to(log_std_ + (0.5 + log_root_two_pi()), mean_.shape()), 1);
  }
  DistributionParameters parameters() const override {
    return {.mean = mean_, .deviation = exp(log_std_)};
  }

 private:
  static double log_root_two_pi() { return 0.5 * std::log(2 * std::numbers::pi); }

  Expr mean_;
  Expr log_std_;
};

class Mixed final : public Distribution {
 public:
  Mixed(std::vector<std::int64_t> counts, Expr logits, Expr mean, Expr log_std)
      : counts_(std::move(counts)),
        choices_(logits, without_zeros(counts_), {}),
        reals_(mean, log_std) {}

  Expr sample() const override {
    const Expr chosen = choices_.sample();
    return joined(chosen, reals_.sample());
  }
  Expr mode() const override { return joined(choices_.mode(), reals_.mode()); }
  Expr entropy() const override { return choices_.entropy() + reals_.entropy(); }

  Expr log_prob(Expr actions) const override {
    std::vector<Expr> chosen, reals;
    for (std::int64_t part = 0; part < std::ssize(counts_); ++part) {
      const Expr own = slice(actions, 1, part, 1);
      const auto count = static_cast<double>(counts_[part]);
      count > 0 ? chosen.push_back(clamp((own + 1) * (count / 2), 0, count - 1))
                : reals.push_back(own);
    }
    return choices_.log_prob(cast(concat(chosen, 1), DType::i32)) +
           reals_.log_prob(concat(reals, 1));
  }

 private:
  static std::vector<std::int64_t> without_zeros(std::vector<std::int64_t> counts) {
    std::erase(counts, 0);
    return counts;
  }

  Expr joined(Expr chosen, Expr reals) const {
    std::vector<Expr> parts;
    std::int64_t next_choice = 0, next_real = 0;
    for (const std::int64_t count : counts_) {
      parts.push_back(count == 0 ? slice(reals, 1, next_real++, 1)
                                 : (2 * cast(slice(chosen, 1, next_choice++, 1), DType::f32) + 1) /
                                           static_cast<double>(count) -
                                       1);
    }
    return concat(parts, 1);
  }

  std::vector<std::int64_t> counts_;
  Categorical choices_;
  Gaussian reals_;
};

}  // namespace

std::unique_ptr<Distribution> mixed_distribution(const std::vector<std::int64_t>& counts,
                                                 Expr logits, Expr mean, Expr log_std) {
  return std::make_unique<Mixed>(counts, logits, mean, log_std);
}

std::unique_ptr<Distribution> categorical(Expr logits, const std::vector<std::int64_t>& counts,
                                          Expr mask) {
  return std::make_unique<Categorical>(logits, counts, mask);
}

Expr choice_probabilities(Expr logits, const std::vector<std::int64_t>& counts, Expr mask) {
  return Categorical(logits, counts, mask).probabilities();
}

Expr choices_at(Expr logits, const std::vector<std::int64_t>& counts, Expr mask, Expr draws) {
  return Categorical(logits, counts, mask).sample_at(draws);
}

std::unique_ptr<Distribution> gaussian(Expr mean, Expr log_std) {
  return std::make_unique<Gaussian>(mean, log_std);
}

Expr best_choice(Expr values, Expr mask) {
  return argmax(mask ? where(mask, values, kImpossible) : values);
}

Expr epsilon_greedy(Expr values, Expr epsilon, Expr mask) {
  const Expr allowed = mask ? less(0, mask) : values.graph().constant(values.type(), {1});
  const Expr any = allowed / reshape(sum(allowed, 1), {-1, 1});
  return epsilon * any + (1 - epsilon) * one_hot(best_choice(values, mask), values.size(1));
}

SquashedSample sample_squashed(Expr mean, Expr log_std) {
  const Gaussian normal(mean, log_std);
  const Expr x = normal.sample();
  // log(1 - tanh(x)^2), in a form that stays finite where the tanh rounds to 1.
  const Expr log_slope = 2 * (std::numbers::ln2 - x - softplus(-2 * x));
  return {tanh(x), normal.log_prob(x) - sum(log_slope, 1)};
}

}  // namespace troupe
