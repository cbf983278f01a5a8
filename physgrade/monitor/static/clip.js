// A clip's page: ties the charts, the controls, the keys and the address to the playhead.
import { Playhead } from "./playhead.js";

const FEWEST_FRAMES_SHOWN = 20;
const ADDRESS_MS = 350; // Browsers refuse to change the address much more often.
const byId = (id) => document.getElementById(id);
const [clip, slider] = [byId("clip"), byId("frame")];
const nCharted = Number(clip.dataset.frames);
const playhead = new Playhead(clip, draw);
let [zoom, firstShown, ticksDrawn, addressTimer] = [1, 0, "", 0];

const percent = (frames) => `${(100 * frames) / nCharted}%`;

function draw() {
  const { frame, loop } = playhead;
  const nShown = nCharted / zoom;
  if (frame < firstShown || frame + 1 > firstShown + nShown) firstShown = frame - nShown / 2;
  firstShown = Math.max(0, Math.min(firstShown, nCharted - nShown));
  const [first, last] = loop ?? [0, -1];
  const at = Math.min(frame + 0.5, nCharted);
  const lengths = { at, from: firstShown, "loop-at": first, "loop-width": last - first + 1 };
  for (const [name, frames] of Object.entries(lengths)) clip.style.setProperty(`--${name}`, percent(frames));
  clip.style.setProperty("--zoom", zoom);
  drawTicks(nShown);

  Object.assign(slider, { max: playhead.nFrames - 1, value: frame });
  byId("frame-shown").textContent = `frame ${frame}`;
  byId("play").textContent = playhead.isPlaying || loop ? "Pause" : "Play";
  byId("zoom-in").disabled = nShown / 2 < FEWEST_FRAMES_SHOWN;
  byId("zoom-out").disabled = zoom === 1;
  clip.querySelectorAll(".events [aria-current]").forEach((link) => link.removeAttribute("aria-current"));
  clip.querySelector(`.events [href="#loop=${first}-${last}"]`)?.setAttribute("aria-current", "true");
  addressTimer ||= setTimeout(writeAddress, ADDRESS_MS);
}

function drawTicks(nShown) {
  const wanted = nShown / Math.max(2, byId("ticks").parentElement.clientWidth / 70);
  const power = 10 ** Math.max(0, Math.floor(Math.log10(wanted)));
  const step = power * [1, 2, 5, 10].find((digit) => digit * power >= wanted);
  const frames = [];
  for (let frame = Math.ceil(firstShown / step) * step; frame < firstShown + nShown; frame += step) frames.push(frame);
  if (ticksDrawn === `${frames}`) return;
  ticksDrawn = `${frames}`;
  const tickOf = (frame) => {
    const tick = Object.assign(document.createElement("span"), { textContent: frame });
    tick.style.left = percent(frame + 0.5);
    return tick;
  };
  byId("ticks").replaceChildren(...frames.map(tickOf));
}

function moment() {
  const loop = playhead.loop ? `&loop=${playhead.loop.join("-")}` : "";
  return `#frame=${playhead.frame}${loop}${zoom > 1 ? `&zoom=${zoom}` : ""}`;
}

function writeAddress() {
  addressTimer = 0;
  if (location.hash || moment() !== "#frame=0") history.replaceState(null, "", moment());
}

function goTo(hash) {
  const numbers = (name) => new URLSearchParams(hash.slice(1)).get(name)?.match(/\d{1,9}/g)?.map(Number) ?? [];
  const [[frame], [first, last], [asked]] = ["frame", "loop", "zoom"].map(numbers);
  if (asked) zoom = Math.max(1, Math.min(asked, Math.floor(nCharted / FEWEST_FRAMES_SHOWN)));
  if (first <= last) playhead.startLoop(first, last, frame);
  else playhead.seek(frame ?? playhead.frame);
}

function zoomBy(factor) {
  zoom = Math.max(1, Math.round(zoom * factor));
  firstShown = playhead.position - nCharted / zoom / 2;
  draw();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#loop="]');
  const track = event.target.closest(".track");
  if (link) {
    event.preventDefault();
    goTo(link.hash);
  } else if (track) {
    const { left, width } = track.getBoundingClientRect();
    playhead.seek(Math.min(nCharted - 1, Math.floor(((event.clientX - left) / width) * nCharted)));
  }
  const sameEpisode = event.target.closest("a[data-same-episode]");
  if (sameEpisode) sameEpisode.hash = moment();
  // After a click with the mouse, the space bar plays, and does not press that button again.
  if (event.detail) event.target.closest("button")?.blur();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select")) return;
  if (key === " " && target.matches("button, summary")) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const control = [...document.querySelectorAll("[data-keys]")].find(({ dataset }) => [...dataset.keys].includes(key));
  if (step) playhead.seek(Math.min(playhead.frame + step * (event.shiftKey ? 10 : 1), playhead.nFrames - 1));
  else if (control) control.click();
  else return;
  event.preventDefault();
});

slider.addEventListener("input", () => playhead.seek(slider.valueAsNumber));
byId("play").addEventListener("click", () => playhead.playOrPause());
byId("speed").addEventListener("change", ({ target }) => {
  playhead.speed = Number(target.value);
  target.blur();
});
byId("zoom-in").addEventListener("click", () => zoomBy(2));
byId("zoom-out").addEventListener("click", () => zoomBy(1 / 2));
byId("full-screen")?.addEventListener("click", () =>
  document.fullscreenElement ? document.exitFullscreen() : byId("player").requestFullscreen(),
);
addEventListener("hashchange", () => goTo(location.hash));
addEventListener("resize", draw);
playhead.speed = Number(byId("speed").value);
goTo(location.hash);
