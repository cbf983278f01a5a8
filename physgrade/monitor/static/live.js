// Keeps every page true to the folder. A live page is redrawn in place; any other says that its scores are old.
const POLL_MS = 2000;
const PATIENCE_MS = 15000;
const byId = (id) => document.getElementById(id);
let lastHeard = new Date();

const fetchSoon = (url) => fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });

// This page as the server would draw it now; null if the address has moved on meanwhile.
async function fetchAnew() {
  const asked = location.search;
  const text = await (await fetchSoon(location.href)).text();
  return asked === location.search ? new DOMParser().parseFromString(text, "text/html") : null;
}

// Replaces one part of the page, and keeps the reader's place in it.
function replacePart(id, page) {
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  for (const open of document.querySelectorAll("details[open]")) page.getElementById(open.id)?.setAttribute("open", "");
  const scrolled = [...document.querySelectorAll(".scrolls")].map((part) => part.scrollLeft);
  byId(id).replaceWith(page.getElementById(id));
  document.querySelectorAll(".scrolls").forEach((part, index) => (part.scrollLeft = scrolled[index] ?? 0));
  document.title = page.title;
  if (focused.isConnected || !focused.id) return;
  byId(focused.id)?.focus({ preventScroll: true });
  byId(focused.id)?.setSelectionRange?.(selectionStart, selectionEnd);
}

export async function redraw(...ids) {
  const page = await fetchAnew();
  if (page) ids.filter(byId).forEach((id) => replacePart(id, page));
}

// The tab remembers which scores it has shown, so that Next and Back never pass from old to new unannounced.
function announceNewScores() {
  const { scope, scores } = byId("content").dataset;
  if (!scores) return;
  const seen = sessionStorage.getItem(`scores of ${scope}`);
  if (seen && seen !== scores) byId("renewed").hidden = false;
  sessionStorage.setItem(`scores of ${scope}`, scores);
}

// A lab screen that has lost its server must not go on saying that all is well.
export function sayUnreachable() {
  byId("unreachable").textContent = `The monitor is not answering. This page is as of ${lastHeard.toLocaleString()}.`;
  byId("unreachable").hidden = false;
}

async function catchUp() {
  const shown = byId("content").dataset;
  const answer = await fetchSoon("/pulse");
  if (!answer.ok) throw new Error(`/pulse answered ${answer.status}`);
  const pulse = await answer.text();
  const page = pulse !== shown.pulse && (await fetchAnew());
  if (!page) return;
  const fresh = page.getElementById("content").dataset;
  if ("live" in shown && "live" in fresh) {
    replacePart("content", page);
    announceNewScores();
  } else shown.pulse = pulse;
  byId("outdated").hidden = fresh.scores === byId("content").dataset.scores;
}

async function check() {
  try {
    await catchUp();
    lastHeard = new Date();
    byId("unreachable").hidden = true;
  } catch {
    sayUnreachable();
  }
}

async function poll() {
  await check();
  setTimeout(poll, POLL_MS);
}

announceNewScores();
setTimeout(poll, POLL_MS);
addEventListener("pageshow", ({ persisted }) => persisted && check());
byId("reload").addEventListener("click", () => location.reload());
