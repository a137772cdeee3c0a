import { call, hasToken, setToken } from "./api.js";
import { $, attempt } from "./dom.js";
import { enrol } from "./enrol.js";
import { identify } from "./identify.js";
import { loadPeople, showPeople } from "./people.js";
import { mountPicker, stopCameras } from "./picker.js";

function show(name) {
  stopCameras();
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  for (const tab of $("#tabs").children) tab.ariaCurrent = String(tab.dataset.tab === name);
  $("#tabs").hidden = name === "sign-in";
}

const signIn = attempt(async (linkOrToken) => {
  if (linkOrToken) setToken(linkOrToken.split("#token=").at(-1).trim());
  history.replaceState(null, "", location.pathname);
  if (!hasToken()) return show("sign-in");
  show("identify");
  await call("GET", "gallery"); // so that a stale token is found out now
});

for (const tab of $("#tabs").children) {
  tab.onclick = attempt(() => {
    show(tab.dataset.tab);
    return tab.dataset.tab === "people" && loadPeople();
  });
}
$("#sign-in-form").onsubmit = (event) => {
  event.preventDefault();
  signIn($("#token").value);
  $("#token").value = "";
};
$("#filter").oninput = showPeople;
mountPicker($("#identify .picker"), identify);
mountPicker($("#enrol .picker"), enrol);

const linkedToken = () => (location.hash.startsWith("#token=") ? location.hash : "");
// A photo dropped beside the target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("signedout", () => show("sign-in"));
addEventListener("hashchange", () => signIn(linkedToken()));
signIn(linkedToken());
