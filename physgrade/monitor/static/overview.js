// Keeps the overview current, filters its grid, and moves through the grid with the arrow keys.
const POLL_MS = 2000;
const PATIENCE_MS = 15000;
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const byId = (id) => document.getElementById(id);
let lastHeard = new Date();

async function fetchText(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.text();
}

// Replaces one part of the page, and keeps the reader's place in it.
async function refresh(id) {
  const asked = location.href;
  const page = new DOMParser().parseFromString(await fetchText(asked), "text/html");
  if (asked !== location.href) return; // the filter has moved on
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  for (const open of document.querySelectorAll("details[open]")) page.getElementById(open.id)?.setAttribute("open", "");
  byId(id).replaceWith(page.getElementById(id));
  document.title = page.title;
  if (focused.isConnected || !focused.id) return;
  byId(focused.id)?.focus({ preventScroll: true });
  byId(focused.id)?.setSelectionRange?.(selectionStart, selectionEnd);
}

// A lab screen that has lost its server must not go on saying that all is well.
function sayUnreachable() {
  byId("unreachable").textContent = `The monitor is not answering. This page is as of ${lastHeard.toLocaleString()}.`;
  byId("unreachable").hidden = false;
}

async function poll() {
  try {
    if ((await fetchText("/pulse")) !== byId("live").dataset.pulse) await refresh("live");
    lastHeard = new Date();
    byId("unreachable").hidden = true;
  } catch {
    sayUnreachable();
  }
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);

document.addEventListener("input", ({ target }) => {
  if (target.id !== "q") return;
  history.replaceState(null, "", target.value ? `/?${new URLSearchParams({ q: target.value })}` : "/");
  refresh("cells").catch(sayUnreachable);
});

document.addEventListener("keydown", (event) => {
  const here = event.target.closest(".grid td");
  if (!here || !STEPS[event.key] || event.altKey) return;
  const rows = [...document.querySelectorAll(".grid tbody tr")].map((row) => [...row.querySelectorAll("td")]);
  const [down, right] = STEPS[event.key];
  let row = rows.findIndex((squares) => squares.includes(here));
  let column = rows[row].indexOf(here);
  let square;
  do square = rows[(row += down)]?.[(column += right)];
  while (square && !square.querySelector("a"));
  square?.querySelector("a").focus();
  event.preventDefault();
});
