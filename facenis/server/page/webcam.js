// The browser's own webcam.

import { h } from "./dom.js";
import { complain, pause, state, update } from "./state.js";

const STOPPED = "The webcam has stopped. Check its cable, and start it again.";
const BLANK = "The webcam's picture is blank. Open its cover, or check that no other program is using it.";
const SECONDS_FOR_A_FRAME = 10;
const REFUSALS = {
  NotAllowedError: "The browser is not allowed to use the webcam. Allow it beside the address bar, and try again.",
  NotFoundError: "No webcam was found. Plug one in, and try again.",
};

export async function startWebcam() {
  if (!navigator.mediaDevices)
    throw new Error("A browser lends its webcam only on the server's own computer, or to an https:// address.");
  const { route } = state;
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch(({ name }) => {
    throw new Error(REFUSALS[name] ?? "The webcam does not start. Close other programs that use it, and try again.");
  });
  stopWebcam();
  stream.getVideoTracks()[0].onended = () => {
    stopWebcam();
    complain(STOPPED);
  };
  update({ webcam: stream });
  if (state.route !== route) stopWebcam(); // the user went elsewhere while the browser was asking
}

export function stopWebcam() {
  state.webcam?.getTracks().forEach((track) => track.stop());
  update({ webcam: null });
}

export const webcamView = () =>
  h("video", { srcObject: state.webcam, muted: true, autoplay: true, playsinline: true, "aria-label": "The webcam" });

/** A fresh frame. A stopped webcam leaves its last one on show, which must not pass for now. */
export async function takePhoto() {
  const video = document.querySelector("video");
  const freshFrame = () => new Promise((resolve) => video.requestVideoFrameCallback(() => resolve(true)));
  if (!(state.webcam?.active && (await Promise.race([freshFrame(), pause(SECONDS_FOR_A_FRAME)])))) {
    stopWebcam();
    throw new Error(STOPPED);
  }
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  const context = canvas.getContext("2d");
  context.drawImage(video, 0, 0);
  const pixels = new Uint32Array(context.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  if (pixels.every((pixel) => pixel === pixels[0])) throw new Error(BLANK);
  // Lossless, since JPEG wipes out what little a dark face has.
  return new File([await canvas.convertToBlob()], "Webcam photo", { type: "image/png" });
}
