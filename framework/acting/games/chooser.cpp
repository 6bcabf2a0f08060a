#include "chooser.h"

#include <algorithm>
#include <bit>

namespace troupe {

Chooser::Chooser(Model model) : model_(std::move(model)), offsets_{0} {
  for (const Column& column : model_.seen) offsets_.push_back(offsets_.back() + column.row.bytes());
}

std::span<std::uint8_t> Chooser::mask_of(Seat& seat) const {
  return {reinterpret_cast<std::uint8_t*>(&seat.seen[offset_of(model_.env.fields.size())]),
          static_cast<std::size_t>(model_.env.mask_size)};
}

void RandomChooser::choose(std::span<Seat* const> seats, std::uint64_t random_key) {
  Random random(random_key);
  const Space& space = model_.env.spec().action;
  for (Seat* seat : seats) {
    std::span<const std::uint8_t> mask = mask_of(*seat);
    for (std::int64_t part = 0; part < space.type().size(); ++part) {
      if (model_.env.is_continuous()) {
        seat->move[part] = static_cast<float>(random_action(space, part, random));
        continue;
      }
      const auto count = static_cast<int>(model_.env.action_counts[part]);
      int choice = random.below(count);
      while (!mask.empty() && mask[choice] == 0) choice = random.below(count);
      seat->move[part] = static_cast<float>(space.low(part) + choice);
      if (!mask.empty()) mask = mask.subspan(count);
    }
  }
}

NetworkChooser::NetworkChooser(Model model, std::shared_ptr<Device> device, ActingMode mode)
    : Chooser(std::move(model)),
      device_(std::move(device)),
      store_(*device_, model_.layout),
      mode_(mode) {}

void NetworkChooser::load_now() {
  const SnapshotPtr snapshot = std::exchange(wanted_, nullptr);
  if (!snapshot || std::exchange(version_, snapshot->version) == snapshot->version) return;
  store_.load(*snapshot);
  steps_ = snapshot->steps;
  for (auto& [rows, sized] : plans_) sized.plan.set_steps(*steps_);
}

void NetworkChooser::take_role(const Role& role) {
  if (std::exchange(model_.role, role) != role) plans_.clear();
}

void NetworkChooser::choose(std::span<Seat* const> seats, std::uint64_t random_key) {
  load_now();
  // The sizes are 1, 2, 3, 4, 6, 8, 12 and so on. The rows beyond the seats are stale, and unread.
  const std::size_t unit = std::max<std::size_t>(std::bit_floor(seats.size()) / 2, 1);
  const auto rows = static_cast<std::int64_t>(align_up(seats.size(), unit));
  const auto [entry, is_new] = plans_.try_emplace(rows, model_, store_, rows, mode_);
  auto& [plan, seen] = entry->second;
  if (is_new && steps_) plan.set_steps(*steps_);

  const auto size_of_column = [&](std::size_t column) {
    return offset_of(column + 1) - offset_of(column);
  };
  for (std::size_t column = 0; column < seen.size(); ++column) {
    const std::size_t bytes = size_of_column(column);
    for (std::size_t row = 0; row < seats.size(); ++row)
      std::memcpy(&seen[column].bytes[row * bytes], &seats[row]->seen[offset_of(column)], bytes);
  }
  plan.act(seen, random_key);

  const std::size_t parts = model_.env.action_type().size();
  for (std::size_t row = 0; row < seats.size(); ++row) {
    Seat& seat = *seats[row];
    for (std::size_t column = model_.first_column; column < seen.size(); ++column) {
      const std::size_t bytes = size_of_column(column);
      std::memcpy(&seat.seen[offset_of(column)], &seen[column].bytes[row * bytes], bytes);
    }
    const std::byte* action = &plan.actions().bytes[row * parts * sizeof(float)];
    seat.action.assign(action, action + parts * sizeof(float));
    for (const HostTensor& output : plan.kept_outputs()) {
      const std::size_t bytes = output.bytes.size() / rows;
      std::ranges::copy(std::span(output.bytes).subspan(row * bytes, bytes),
                        std::back_inserter(seat.action));
    }
    if (const HostTensor* log_probs = plan.log_probs()) seat.log_prob = log_probs->as<float>()[row];
    const HostTensor& moves = plan.env_actions();
    for (std::size_t at = row * parts, part = 0; part < parts; ++at, ++part) {
      seat.move[part] = moves.type.dtype == DType::f32
                            ? moves.as<float>()[at]
                            : static_cast<float>(moves.as<std::int32_t>()[at]);
    }
  }
}

}  // namespace troupe
