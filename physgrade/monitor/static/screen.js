// One video, addressed in the frames of the generated clip.
export class Screen {
  fps = 0; // of the generated clip's frames in this video's time; 0 until the video can be tied to the charts
  isLoading = true;

  constructor(figure, onChange) {
    this.figure = figure;
    this.video = figure.querySelector("video");
    this.pace = Number(figure.dataset.pace);
    const tie = () => onChange(this.#tie());
    const giveUp = () => onChange(this.#giveUp());
    this.video.addEventListener("loadedmetadata", tie);
    this.video.addEventListener("error", giveUp);
    // Either may have happened before this script ran.
    if (this.video.error) queueMicrotask(giveUp);
    else if (this.video.readyState) queueMicrotask(tie);
  }

  get nFrames() {
    return this.fps && Math.round(this.video.duration * this.fps);
  }

  get position() {
    return this.video.currentTime * this.fps;
  }

  get isBusy() {
    return this.fps > 0 && (this.video.seeking || this.video.readyState < this.video.HAVE_CURRENT_DATA);
  }

  // Past its end a video rests on its last frame, and says so, while the playhead goes on.
  rest(frame) {
    if (!this.fps) return;
    this.video.pause();
    this.figure.classList.toggle("ended", frame >= this.nFrames);
    const ownFrame = Math.floor((Math.min(frame, this.nFrames - 1) + 0.5) * this.pace);
    const middle = (ownFrame + 0.5) / (this.fps * this.pace); // Rounding at its start could show the frame before.
    if (Math.abs(this.video.currentTime - middle) > 1e-4) this.video.currentTime = middle;
  }

  // Keeps up with a playhead that is at `position` and moves by `framesASecond`.
  follow(position, framesASecond) {
    if (!this.fps) return;
    if (position >= this.nFrames - 0.5) return this.rest(Math.floor(position));
    this.figure.classList.remove("ended");
    const lag = (position - this.position) / this.fps;
    if (Math.abs(lag) > 0.5 && !this.video.seeking) this.video.currentTime = position / this.fps;
    // A small lag is made up by speed, since a seek would stutter.
    const catchingUp = Math.abs(lag) < 0.02 ? 1 : 1 + 0.25 * Math.sign(lag);
    this.video.playbackRate = Math.min(Math.max((framesASecond / this.fps) * catchingUp, 1 / 16), 16);
    // Playing a video that has ended would rewind it. The promise rejects when a pause overtakes it.
    if (this.video.paused && !this.video.ended) this.video.play().catch(() => {});
  }

  #tie() {
    this.isLoading = false;
    const { duration } = this.video;
    const [stated, frames] = [this.figure.dataset.fps, this.figure.dataset.frames].map(Number);
    const isMeasurable = frames && Number.isFinite(duration);
    this.fps = (stated || (isMeasurable ? frames / duration : 0)) / this.pace;
    if (!this.fps) {
      this.video.controls = true;
      this.#say("The frame rate is not known, so this video is not tied to the charts.");
    } else if (!stated) {
      this.#say(`The record states no frame rate, so its ${frames} frames are taken to span the video.`);
    } else if (isMeasurable && Math.abs(duration * stated - frames) > Math.max(3, 0.05 * frames)) {
      const [has, scored] = [duration, frames / stated].map((seconds) => seconds.toFixed(1));
      this.#say(`The video lasts ${has} s and the scored clip ${scored} s, so the playhead may be on another frame.`);
    }
  }

  #giveUp() {
    [this.fps, this.isLoading] = [0, false];
    this.video.parentElement.hidden = true;
    this.figure.querySelector(".video-error").hidden = false;
  }

  #say(text) {
    Object.assign(this.figure.querySelector(".video-timing"), { textContent: text, hidden: false });
  }
}
