// Tic-tac-toe. The service moves for X, and says when the game is over.

import { ask } from "./api.js";
import { byId, fill, make, slot } from "./dom.js";
import { showResult } from "./result.js";

const ROWS = ["top", "middle", "bottom"];
const COLUMNS = ["left", "middle", "right"];
const ENDINGS = { X: "X wins.", O: "You win.", draw: "A draw." };
const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -3, ArrowDown: 3 };
const START = { board: ".".repeat(9) };

const nameOf = (cell) => (cell === 4 ? "centre" : `${ROWS[Math.floor(cell / 3)]}-${COLUMNS[cell % 3]}`);

export function startGame(bundle, leaving) {
  const showMove = slot(byId("moving"), leaving);
  let turn = START; // the last that the service gave
  let pending = null; // the board that it is being asked about
  const isFree = (cell) => !pending && turn !== START && !turn.ending && turn.board[cell] === ".";

  const cells = [...START.board].map((_, cell) =>
    make("button", {
      onclick: () => isFree(cell) && move(`${turn.board.slice(0, cell)}O${turn.board.slice(cell + 1)}`),
      onkeydown(event) {
        if (!(event.key in ARROWS)) return;
        event.preventDefault();
        cells[cell + ARROWS[event.key]]?.focus();
      },
    }),
  );

  function draw() {
    [...(pending ?? turn.board)].forEach((mark, cell) => {
      const button = fill(cells[cell], mark.replace(".", ""));
      button.ariaLabel = `${nameOf(cell)}: ${mark.replace(".", "free")}`;
      button.ariaDisabled = !isFree(cell);
      button.dataset.mark = mark;
      button.classList.toggle("latest", cell === turn.cell);
    });
    const played = turn.explanation && `X played ${nameOf(turn.cell)}. `;
    fill(byId("turn"), pending ? "X is choosing…" : turn !== START && [played, ENDINGS[turn.ending] ?? "Your move."]);
  }

  // A move that fails is taken back, and the explanation of the move before stays in use.
  const move = (board) =>
    showMove(async (signal) => {
      pending = board;
      draw();
      try {
        turn = await ask(bundle, "move", { query: { board }, signal });
      } finally {
        if (!signal.aborted) {
          pending = null;
          draw();
        }
      }
      const { explanation, picture } = turn;
      const again = async ({ why_not }, signal) =>
        (await ask(bundle, "move", { query: { board, why_not: bundle.outputs.indexOf(why_not) }, signal })).explanation;
      if (explanation) showResult(() => ({ bundle, explanation, preview: { picture }, again, inGame: true }));
    });

  function newGame() {
    turn = START;
    showResult(() => null);
    move(START.board);
  }

  fill(byId("board"), cells);
  byId("again").onclick = newGame;
  newGame();
}
