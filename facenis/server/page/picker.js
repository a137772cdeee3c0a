import { h } from "./dom.js";
import { state } from "./state.js";
import { startWebcam, stopWebcam, takePhoto, webcamView } from "./webcam.js";
import { button, chooser, row } from "./widgets.js";

/** A place to choose or take photos. They may be dropped anywhere on the page. */
export function picker(onPhotos, { multiple = false } = {}) {
  const isOn = Boolean(state.webcam);
  return h(
    "div",
    { class: "picker", tabindex: -1 },
    isOn ? webcamView() : h("p", { class: "hint" }, multiple ? "Drop their photos here" : "Drop a photo here"),
    row(
      !isOn && chooser(multiple ? "Choose photos…" : "Choose a photo…", onPhotos, { multiple }),
      isOn && button("Take the photo", async () => onPhotos([await takePhoto()]), { kind: "primary" }),
      button(isOn ? "Stop the webcam" : "Use the webcam", isOn ? stopWebcam : startWebcam),
    ),
  );
}
