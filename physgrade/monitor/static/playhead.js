// The one playhead of a clip's page. It keeps its own time, so that no video, short or absent, can hold it back.
import { Screen } from "./screen.js";

const FPS_WITHOUT_A_VIDEO = 10;
const LOOP_STEP_MS = 250;
const LONGEST_LOOP_MS = 5000;

export class Playhead {
  position = 0.5; // in frames, so frame 0 lasts from 0 to 1
  speed = 1;
  isPlaying = false;
  loop = null; // [first, last], while those frames are stepped through slowly
  #timer = 0;

  constructor(clip, onMove) {
    this.clip = clip;
    this.onMove = onMove;
    const figures = [...clip.querySelectorAll(".screen:has(video)")];
    this.screens = figures.map((figure) => new Screen(figure, () => this.isPlaying || this.#rest(this.frame)));
  }

  get frame() {
    return Math.floor(this.position);
  }

  // The video may go on after the frames that were scored.
  get nFrames() {
    const own = this.screens.find((screen) => screen.figure.id === "generated");
    return Math.max(Number(this.clip.dataset.frames), own?.nFrames ?? 0);
  }

  seek(frame) {
    this.#stop();
    this.#rest(frame);
  }

  playOrPause() {
    if (this.isPlaying || this.loop) return this.seek(this.frame);
    if (this.frame >= this.nFrames - 1) this.#rest(0);
    this.isPlaying = true;
    this.#advance(performance.now());
  }

  // Steps from frame to frame, and waits for both videos, so that a glitch of one frame is never skipped.
  startLoop(first, last, from = first) {
    this.#stop();
    this.loop = [first, last];
    const stepMs = Math.min(LOOP_STEP_MS, LONGEST_LOOP_MS / (last - first + 1));
    const step = () => {
      const isLast = this.frame >= Math.min(last, this.nFrames - 1);
      if (!this.screens.some((screen) => screen.isBusy)) this.#rest(isLast ? first : this.frame + 1);
      this.#timer = setTimeout(step, stepMs / this.speed);
    };
    this.#rest(from);
    this.#timer = setTimeout(step, stepMs / this.speed);
  }

  #stop() {
    clearTimeout(this.#timer);
    [this.isPlaying, this.loop] = [false, null];
  }

  #rest(frame) {
    // A link may come from a longer clip. Until the videos have loaded, this one's length is not known.
    const last = this.screens.some((screen) => screen.isLoading) ? Infinity : this.nFrames - 1;
    this.position = Math.max(0, Math.min(frame, last)) + 0.5;
    this.screens.forEach((screen) => screen.rest(this.frame));
    this.onMove();
  }

  // The first video that is still running gives the time, and so the playhead waits while that one loads.
  #advance(before) {
    const now = performance.now();
    const fps = this.screens.find((screen) => screen.fps)?.fps || Number(this.clip.dataset.fps) || FPS_WITHOUT_A_VIDEO;
    const leader = this.screens.find((screen) => screen.fps && this.position < screen.nFrames - 0.5);
    const byTheClock = this.position + ((now - before) / 1000) * fps * this.speed;
    this.position = leader ? Math.max(this.position, leader.position) : byTheClock;
    if (this.position >= this.nFrames - 0.5) return this.seek(this.nFrames - 1);
    this.screens.forEach((screen) => screen.follow(this.position, fps * this.speed));
    this.onMove();
    this.#timer = setTimeout(() => this.#advance(now), 20);
  }
}
