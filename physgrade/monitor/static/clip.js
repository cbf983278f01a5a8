// Ties the charts' playhead, the slider, the address and the video to one frame.
const byId = (id) => document.getElementById(id);
const [clip, video, slider] = ["clip", "video", "frame"].map(byId);
const nFrames = Number(clip.dataset.frames);
const videoFrames = Number(clip.dataset.videoFrames);
let fps = 0; // until the video can be tied to the charts

function show(frame) {
  clip.style.setProperty("--at", `${(100 * Math.min(frame + 0.5, nFrames)) / nFrames}%`);
  if (slider) {
    slider.value = frame;
    byId("frame-shown").textContent = `frame ${frame}`;
  }
  clip.querySelectorAll(".events [aria-current]").forEach((link) => link.removeAttribute("aria-current"));
  clip.querySelectorAll(`.events [href="#frame=${frame}"]`).forEach((link) => link.setAttribute("aria-current", "true"));
}

function seek(frame) {
  show(frame);
  if (!fps) return;
  video.pause();
  video.currentTime = (frame + 0.5) / fps; // its middle, since rounding at its start could show the frame before
}

function choose(frame) {
  seek(frame);
  history.replaceState(null, "", `#frame=${frame}`);
}

function frameIn(address) {
  const found = /#frame=(\d+)$/.exec(address);
  return found && Number(found[1]);
}

function followAddress() {
  const frame = frameIn(location.hash);
  if (frame !== null) seek(frame);
}

function sayOfTiming(text) {
  byId("video-timing").textContent = text;
  byId("video-timing").hidden = false;
}

function tieVideo() {
  const { duration } = video;
  fps = Number(clip.dataset.fps);
  if (fps && videoFrames && Math.abs(duration * fps - videoFrames) > Math.max(3, 0.05 * videoFrames)) {
    const [has, stated] = [duration, videoFrames / fps].map((seconds) => seconds.toFixed(1));
    sayOfTiming(`The video lasts ${has} s and the scored clip ${stated} s, so the playhead may be on another frame.`);
  } else if (!fps && videoFrames && Number.isFinite(duration)) {
    fps = videoFrames / duration;
    sayOfTiming(`The record states no frame rate, so its ${videoFrames} frames are taken to span the video.`);
  } else if (!fps) {
    sayOfTiming("The frame rate is not known, so the video is not tied to the charts.");
  }
  followAddress();
}

function followVideo() {
  // At its very end a video still shows its last frame.
  if (fps) show(Math.floor(Math.min(video.currentTime + 1e-6, video.duration - 0.5 / fps) * fps));
}

function followWhilePlaying() {
  followVideo();
  if (!video.paused) requestAnimationFrame(followWhilePlaying);
}

function giveUpVideo() {
  fps = 0;
  video.hidden = true;
  byId("video-error").hidden = false;
}

clip.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#frame="]');
  const plot = event.target.closest(".plot");
  if (link) {
    event.preventDefault();
    choose(frameIn(link.hash));
  } else if (plot) {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.max(0, Math.min(nFrames - 1, Math.floor(((event.clientX - left) / width) * nFrames))));
  }
});
slider?.addEventListener("input", () => choose(slider.valueAsNumber));
addEventListener("hashchange", followAddress);
show(0);
followAddress();

if (video) {
  video.addEventListener("loadedmetadata", tieVideo);
  video.addEventListener("error", giveUpVideo);
  video.addEventListener("play", followWhilePlaying);
  video.addEventListener("seeked", followVideo);
  // Either may have happened before this script ran.
  if (video.error) giveUpVideo();
  else if (video.readyState) tieVideo();
}
