// Filters the overview's grid, and moves through it with the arrow keys.
import { redraw, sayUnreachable } from "./live.js";

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("input", ({ target }) => {
  if (target.id !== "q") return;
  const address = new URL(location);
  if (target.value) address.searchParams.set("q", target.value);
  else address.searchParams.delete("q");
  history.replaceState(null, "", address);
  redraw("cells", "measures").catch(sayUnreachable);
});

document.addEventListener("keydown", (event) => {
  const here = event.target.closest(".grid td");
  if (!here || !STEPS[event.key] || event.altKey) return;
  const rows = [...document.querySelectorAll(".grid tbody tr:has(td)")].map((row) => [...row.querySelectorAll("td")]);
  const [down, right] = STEPS[event.key];
  let row = rows.findIndex((squares) => squares.includes(here));
  let column = rows[row].indexOf(here);
  let square;
  do square = rows[(row += down)]?.[(column += right)];
  while (square && !square.querySelector("a"));
  square?.querySelector("a").focus();
  event.preventDefault();
});
