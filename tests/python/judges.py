"""Judges of a run's play that share no code with Troupe."""

import functools
import json

import numpy as np
import pyspiel

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def answers(troupe, run, requests, *flags):
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    return list(map(json.loads, troupe("predict", run, *flags, stdin=lines).stdout.splitlines()))


def has_line(cells):
    return any(cells.issuperset(line) for line in LINES)


def lost_lines(troupe, run, request_for):
    """How many games of tic-tac-toe the greedy policy loses, over every reply from both seats.
    `request_for` takes the planes [3, 3, 2] of its own stones and the other's, and the mask."""
    nobody, cells = frozenset(), frozenset(range(9))
    positions, lost = [(nobody, nobody), *((nobody, frozenset([cell])) for cell in cells)], 0
    while positions:
        requests = []
        for own, other in positions:
            planes = np.reshape([[c in own, c in other] for c in range(9)], (3, 3, 2)).astype(int)
            requests.append(
                request_for(planes.tolist(), [int(c not in own | other) for c in range(9)])
            )
        moves = (answer["action"] for answer in answers(troupe, run, requests))
        after = [(own | {move}, other) for (own, other), move in zip(positions, moves, strict=True)]
        replied = [
            (own, other | {c})
            for own, other in after
            if not has_line(own)
            for c in cells - own - other
        ]
        lost += sum(has_line(other) for _, other in replied)
        positions = [
            (own, other) for own, other in replied if not has_line(other) and own | other != cells
        ]
    return lost


def exploitability(troupe, run, name):
    """As OpenSpiel computes it, from the policy's probabilities in every information state."""
    game, requests = pyspiel.load_game(name), {}
    states = [game.new_initial_state()]
    while states:
        state = states.pop()
        if not state.is_terminal() and not state.is_chance_node():
            requests[state.information_state_string()] = {
                "player": f"player_{state.current_player()}",
                "observation": state.information_state_tensor(),
                "action_mask": state.legal_actions_mask(),
            }
        states += map(state.child, state.legal_actions())
    table = {}
    given = answers(troupe, run, requests.values(), "--probabilities")
    for (key, request), answer in zip(requests.items(), given, strict=True):
        chances = np.float64(answer["probabilities"]) / sum(answer["probabilities"])
        table[key] = [(int(a), chances[a]) for a in np.flatnonzero(request["action_mask"])]
    return pyspiel.exploitability(game, table)


# A board of Connect Four is a number for each player, with the bit 7 x column + height.
TOPS = [1 << 7 * column + 5 for column in range(7)]


def has_four(stones):
    return any((pairs := stones & stones >> way) & pairs >> 2 * way for way in (1, 6, 7, 8))


def moves_of(own, other):
    """The player's stones after each column that is open."""
    both = own | other
    return {c: own | (both + (1 << 7 * c)) & ~both for c in range(7) if not both & TOPS[c]}


@functools.lru_cache(1 << 18)
def minimax(own, other, plies):
    """For the player who has just moved. A quicker win is worth more, and all else is 0."""
    if has_four(own):
        return plies + 1
    replies = moves_of(other, own).values() if plies > 0 else ()
    return -max((minimax(reply, own, plies - 1) for reply in replies), default=0)


def connect_four_results(troupe, run, plies, games=1000):
    """The policy's shares of wins and of losses against a search of so many plies, which chooses at
    random among equals. With 0 that is random play. Each game opens with two random moves."""
    random, boards, results = np.random.default_rng(0), [], []

    def searched(own, other, depth):
        moves = list(moves_of(own, other).values())
        worths = np.array([minimax(move, other, depth - 1) if depth else 0 for move in moves])
        return moves[random.choice(np.flatnonzero(worths == worths.max()))]

    for game in range(games):
        first = searched(0, 0, 0)
        second = searched(0, first, 0)
        boards.append((first, second) if game % 2 else (second, searched(first, second, plies)))
    while boards:
        requests = [
            {
                "observation": [
                    [[side >> 7 * c + 5 - row & 1 for side in board] for c in range(7)]
                    for row in range(6)
                ],
                "action_mask": [int(c in moves_of(*board)) for c in range(7)],
            }
            for board in boards
        ]
        playing, boards = boards, []
        for (own, other), answer in zip(playing, answers(troupe, run, requests), strict=True):
            own = moves_of(own, other)[answer["action"]]
            if not has_four(own) and moves_of(other, own):
                other = searched(other, own, plies)
            result = int(has_four(own)) - int(has_four(other))
            results.append(result) if result or not moves_of(own, other) else boards.append(
                (own, other)
            )
    return results.count(1) / games, results.count(-1) / games
