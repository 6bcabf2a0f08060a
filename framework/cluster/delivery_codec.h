// A delivery as bytes. Images of u8 are compressed, without loss. The actor's state is left out.
#pragma once

#include "packet.h"

namespace troupe {

/// `place` is the actor's index among the actors of its worker.
std::string pack_delivery(const Experiment& experiment, int place, const Delivery& delivery);

int place_of_delivery(const Packet& packet);
/// Fills all but `actor`, `worker` and `version`. Throws `Error`, naming what has the wrong size,
/// is out of range or is not finite.
void read_delivery(const Packet& packet, const Experiment& experiment, Delivery& delivery);

/// An upper bound on a packed delivery's size, apart from a few kilobytes of counts and headers.
std::size_t most_delivery_bytes(const Experiment& experiment);

}  // namespace troupe
