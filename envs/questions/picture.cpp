#include "questions/picture.h"

#include "drawing.h"

namespace troupe::questions {
namespace {

using Ink = Drawing::Ink;
/// The x of the first column of each of the two panels.
constexpr double kRoomPanel = 0, kMapPanel = kSide + 1;
constexpr double kLetter = 0.4;

Drawing::Point centre_of(Cell cell, double panel) { return {panel + cell.x, 1.0 * cell.y}; }

Drawing two_panels(const char* right_title) {
  Drawing drawing(600, 390, {kSide, 4}, 20);
  drawing.text({kRoomPanel - 0.5, 9.3}, kLetter, "the room", Ink::dark);
  drawing.text({kMapPanel - 0.5, 9.3}, kLetter, right_title, Ink::dark);
  return drawing;
}

void draw_tile(Drawing& drawing, Cell cell, double panel, Ink ink) {
  drawing.box(centre_of(cell, panel), 0.93, 0.93, ink);
}

void draw_floor(Drawing& drawing, const Kitchen& kitchen) {
  for (int cell = 0; cell < kCells; ++cell) {
    draw_tile(drawing, cell_of(cell), kRoomPanel,
              kitchen.is_free(cell_of(cell)) ? Ink::faint : Ink::dark);
  }
}

void draw_searcher(Drawing& drawing, Pose pose) {
  for (const double panel : {kRoomPanel, kMapPanel}) {
    const Drawing::Point at = centre_of(pose.cell, panel), next = centre_of(pose.at(1), panel);
    drawing.disc(at, 0.28, Ink::blue);
    drawing.line(at, {(at.x + next.x) / 2, (at.y + next.y) / 2}, 0.16, Ink::blue);
  }
}

/// It is filled while it is shut. A dot marks the object that is asked about.
void draw_receptacle(Drawing& drawing, const Receptacle& receptacle, double panel, bool shut,
                     bool holds) {
  const Drawing::Point at = centre_of(receptacle.cell, panel);
  draw_tile(drawing, receptacle.cell, panel, Ink::orange);
  if (!shut) drawing.box(at, 0.8, 0.8, Ink::paper);
  drawing.text({at.x - 0.33, at.y + 0.13}, kLetter * 5 / 6,
               std::string(1, "FCMBT"[receptacle.kind]), Ink::dark);
  if (holds) drawing.disc({at.x + 0.17, at.y - 0.17}, 0.17, Ink::green);
}

}  // namespace

Picture draw_search(const Kitchen& kitchen, const Search& search, int answer, bool over) {
  const Question& question = search.question;
  const auto has = [&](Cell cell, int channel) { return search.map.score(cell, channel) > 0.5; };
  Drawing drawing = two_panels("the map");
  draw_floor(drawing, kitchen);
  for (int number = 0; number < kCells; ++number) {
    if (const Cell cell = cell_of(number); !has(cell, SemanticMap::kUnseen))
      draw_tile(drawing, cell, kMapPanel, has(cell, SemanticMap::kFree) ? Ink::faint : Ink::dark);
  }
  for (std::size_t i = 0; i < kitchen.receptacles().size(); ++i) {
    const Receptacle& each = kitchen.receptacles()[i];
    draw_receptacle(drawing, each, kRoomPanel, search.shut[i],
                    question.holders[question.object][i]);
    if (has(each.cell, SemanticMap::kUnseen)) continue;
    draw_receptacle(drawing, each, kMapPanel, has(each.cell, SemanticMap::kShut),
                    has(each.cell, SemanticMap::kFirstObject + question.object));
  }
  draw_searcher(drawing, search.pose);

  const std::string reply =
      answer < 0 ? "" : (over ? "Answer: " : "Guess: ") + question.text_of(answer);
  const Ink verdict = answer == question.answer ? Ink::green : Ink::orange;
  drawing.text({-0.5, -1.1}, kLetter, question.text(), Ink::dark);
  drawing.text({-0.5, -1.9}, kLetter, reply, over ? verdict : Ink::dark);
  constexpr std::array kPitches{"looking down", "looking level", "looking up"};
  drawing.text({kMapPanel - 0.5, -1.9}, kLetter, kPitches.at(search.pitch + 1), Ink::blue);
  return drawing.shown_for(over ? 2 : 0.4);
}

Picture draw_walk(const Kitchen& kitchen, const Walk& walk, const Costs& costs) {
  Drawing drawing = two_panels("what seems blocked");
  draw_floor(drawing, kitchen);
  for (int cell = 0; cell < kCells; ++cell) {
    draw_tile(drawing, cell_of(cell), kMapPanel,
              costs.seems_blocked(cell_of(cell)) ? Ink::dark : Ink::faint);
  }
  for (const double panel : {kRoomPanel, kMapPanel})
    drawing.disc(centre_of(walk.goal.cell, panel), 0.35, Ink::green);
  draw_searcher(drawing, walk.pose);
  return drawing.shown_for(0.3);
}

}  // namespace troupe::questions
