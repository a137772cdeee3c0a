import { $, attempt } from "./dom.js";

const cameras = new Set();

export function stopCameras() {
  for (const stop of cameras) stop();
}

/** Make `root` a place to drop, choose or take photos, which go to `onPhotos`. */
export function mountPicker(root, onPhotos) {
  root.append($("#picker").content.cloneNode(true));
  const [input, video, prompt] = ["input", "video", ".prompt"].map((part) => $(part, root));
  const take = attempt((files) => files.length && onPhotos([...files]));
  prompt.textContent = root.dataset.prompt;
  input.multiple = "several" in root.dataset;

  function setStream(stream) {
    video.srcObject?.getTracks().forEach((track) => track.stop());
    video.srcObject = stream;
    video.hidden = $(".snap", root).hidden = !stream;
    prompt.hidden = $(".choose", root).hidden = Boolean(stream);
    $(".camera", root).textContent = stream ? "Stop the webcam" : "Use the webcam";
  }
  cameras.add(() => setStream(null));

  $(".choose", root).onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = "";
  };
  root.ondragover = () => root.classList.add("over");
  root.ondragleave = () => root.classList.remove("over");
  root.ondrop = (event) => {
    root.classList.remove("over");
    take(event.dataTransfer.files);
  };
  $(".camera", root).onclick = attempt(async () => {
    if (video.srcObject) return setStream(null);
    if (!navigator.mediaDevices) throw new Error("A browser lends its webcam only to localhost or HTTPS.");
    const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
      throw new Error(`The webcam cannot be used: ${error.message}`);
    });
    // The tab may have changed while the browser was asking.
    setStream(stream);
    await (root.closest("section").hidden ? setStream(null) : video.play());
  });
  $(".snap", root).onclick = attempt(async () => {
    if (!video.videoWidth) throw new Error("The webcam has no picture yet.");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    // Lossless, since JPEG wipes out what little a dark face has.
    await take([new File([await canvas.convertToBlob()], "webcam.png", { type: "image/png" })]);
  });
}
