// Tic-tac-toe. The service moves for X, and says when the game is over.

import { ask } from "./api.js";
import { byId, fill, make, reporting } from "./dom.js";
import { showExplanation } from "./explanation.js";

const ROWS = ["top", "middle", "bottom"];
const COLUMNS = ["left", "middle", "right"];
const ENDINGS = { X: "X wins.", O: "You win.", draw: "A draw." };
const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -3, ArrowDown: 3 };
const EMPTY = ".".repeat(9);

const nameOf = (cell) => (cell === 4 ? "centre" : `${ROWS[Math.floor(cell / 3)]}-${COLUMNS[cell % 3]}`);

export function startGame(bundle, newInput) {
  let turn = { board: EMPTY };
  let waiting = false;
  const isFree = (cell) => !waiting && !turn.ending && turn.board[cell] === ".";

  const cells = [...EMPTY].map((_, cell) =>
    make("button", {
      onclick: reporting(() => isFree(cell) && move(`${turn.board.slice(0, cell)}O${turn.board.slice(cell + 1)}`)),
      onkeydown(event) {
        if (!(event.key in ARROWS)) return;
        event.preventDefault();
        cells[cell + ARROWS[event.key]]?.focus();
      },
    }),
  );

  function draw(board) {
    cells.forEach((button, cell) => {
      fill(button, board[cell].replace(".", ""));
      button.ariaLabel = `${nameOf(cell)}: ${board[cell].replace(".", "free")}`;
      button.ariaDisabled = !isFree(cell);
      button.classList.toggle("latest", cell === turn.cell);
    });
  }

  async function move(board) {
    const signal = newInput();
    waiting = true;
    draw(board);
    try {
      turn = await ask(bundle, "move", { query: { board }, signal });
    } finally {
      waiting = false;
      draw(turn.board);
    }
    fill(byId("turn"), turn.explanation && `X played ${nameOf(turn.cell)}. `, ENDINGS[turn.ending] ?? "Your move.");
    if (!turn.explanation) return;
    const whyNot = async (why_not) => (await ask(bundle, "move", { query: { board, why_not }, signal })).explanation;
    showExplanation(bundle, turn.explanation, turn, whyNot, signal);
  }

  fill(byId("board"), cells);
  byId("again").onclick = reporting(() => move(EMPTY));
  return move(EMPTY);
}
