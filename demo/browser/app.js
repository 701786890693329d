// The page: choose a model, box a person, enrol them, and see who a box shows.
import { People, checkName, cleanName, paint } from "./people.js";
import { Stage } from "./stage.js";

const $ = (id) => document.getElementById(id);
const people = new People(act);
const stage = new Stage($("picture"), $("box"), refresh);
let library = null; // matcher.js, which is loaded late so that its failure can be shown
let matcher = null;
let uncalibrated = false;
let facing = "environment";
let work = Promise.resolve();
let refreshing = false;
let pointing = false; // at the list of people

/** Tasks run one at a time, as ONNX Runtime requires, and a failure is shown on the page. */
function queue(task) {
  const done = (work = work.then(task).catch(showError));
  $("main").ariaBusy = true;
  done.then(() => ($("main").ariaBusy = work !== done));
}

function showError(error) {
  $("error").textContent += `${error.message ?? error}\n`;
  $("error").scrollIntoView({ block: "nearest" });
}

/** Something that the user asked for. */
function act(...tasks) {
  $("error").textContent = "";
  tasks.forEach(queue);
  queue(showMatches);
}

function refresh() {
  if (refreshing) return; // a slow device skips webcam frames
  refreshing = true;
  queue(() => {
    refreshing = false;
    return showMatches();
  });
}

function runtimeFailed() {
  throw new Error(
    "ONNX Runtime could not be downloaded or started. Check the connection, and that " +
      "`npm install` was run in demo/browser. Then reload this page.",
  );
}

async function loadModel(file) {
  library ??= await import("./matcher.js").catch(runtimeFailed);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = new TextDecoder("latin1").decode(bytes); // the runtime does not give the metadata
  const loaded = await library.Matcher.load(bytes).catch((error) =>
    /no available backend/.test(error.message) ? runtimeFailed() : null,
  );
  const fault = faultOf(loaded, text);
  if (fault) {
    await loaded?.session.release();
    throw new Error(`${file.name} ${fault}`);
  }
  await matcher?.session.release();
  matcher = loaded;
  for (const photo of people.photos) photo.vector = await embed("gallery", photo.crop);
  uncalibrated = text.includes('"calibrated": false');
  const caveat = uncalibrated ? " (uncalibrated, so the closest person is shown)" : "";
  $("model-name").textContent = file.name + caveat;
}

/** Why a file cannot be used, as the command line tells it, or nothing. */
function faultOf(loaded, text) {
  const remedy = "lssl-edge export MODEL -o pixels.onnx --input pixels";
  const format = text.match(/lssl_edge\.format_version\x12[^](\d+)/)?.[1];
  if (format > 1) return `has the newer format ${format}. Use the page of the release that made it.`;
  if (!loaded) return "is truncated, or is not an ONNX file. Copy or export it again.";
  if (text.includes("lssl_edge.embedder"))
    return `is an embedder, for trackers. Export its model again: ${remedy}`;
  if (!format || !text.includes("lssl_edge.info"))
    return `has no lssl-edge metadata: it is another kind of model, or truncated. Run: ${remedy}`;
  if (!loaded.takesPixels) return `takes features, not pixels. Run: ${remedy}`;
}

const embed = (side, crop) => matcher.embed(side, library.pixels(crop));

async function addPhoto(file) {
  const decode = () => createImageBitmap(file, { colorSpaceConversion: "none" });
  const bitmap = await decode().catch(() => {
    throw new Error(`${file.name} cannot be opened. Save it as JPEG or PNG.`);
  });
  const button = Object.assign(document.createElement("button"), { title: file.name });
  button.append(Object.assign(new Image(), { src: URL.createObjectURL(file), alt: file.name }));
  button.onclick = () => act(async () => stage.showPhoto(await decode()));
  $("photos").append(button);
  stage.showPhoto(bitmap);
}

/** This is never queued: the browser's question about the camera may go unanswered for ever. */
function startWebcam() {
  $("error").textContent = "";
  stage.startWebcam(facing).catch((error) => {
    showError(`The webcam cannot be used (${error.message}). Allow it, or open a photo.`);
  });
}

async function showMatches() {
  const crop = stage.crop();
  const probe = matcher && crop && (await embed("probe", crop));
  const neededAt = (rate) => library?.threshold(people.all.size, Number(rate.value));
  const needed = neededAt($("false-accept"));
  // Rounding must not lift a refused match to the threshold.
  const shown = (value) =>
    (value < needed ? Math.min(value, needed.toFixed(2) - 0.01) : value).toFixed(2);
  const vectors = (photos) => photos.map((photo) => photo.vector);
  const ranking = [...people.all]
    .map((one) => ({ ...one, value: probe && library.evidence(probe, vectors(one.photos)) }))
    .sort((a, b) => b.value - a.value);
  const known = Boolean(probe) && ranking[0]?.value >= needed;
  const inUse = stage.live && pointing; // rows would move from under the pointer
  const focused = document.activeElement;

  ranking.forEach(({ row, value }, place) => {
    // Moving a row that is in place already would swallow a click on its button.
    if (!inUse && $("people").children[place] !== row) $("people").children[place].before(row);
    row.classList.toggle("match", known && place === 0);
    row.querySelector("data").value = probe ? value : "";
    row.querySelector("data").textContent = probe ? shown(value) : "";
    row.querySelector("progress").value = probe ? 0.5 + (value - needed) / 12 : 0;
  });
  if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // its row moved
  let [verdict, hint, looser] = ["", "Drag a box around a person, from head to foot.", null];
  if (stage.asking) hint = "Waiting for the camera. Answer the browser's question, or cancel.";
  else if (!matcher) hint = "Choose a model to begin.";
  else if (crop && !ranking.length) hint = "Nobody is enrolled yet. Give this person a name.";
  else if (crop) {
    const [{ name, value }] = ranking;
    verdict = known ? name : uncalibrated ? `Closest: ${name}` : "unknown";
    hint = `Evidence ${shown(value)} for ${name}; a match needs ${needed.toFixed(2)}.`;
    if (!known && !uncalibrated) {
      looser = [...$("false-accept").options].findLast((rate) => value >= neededAt(rate));
      hint += looser ? " A looser rate would name them." : " More photos of each person help.";
    }
  }
  $("looser").hidden = !looser;
  $("looser").value = looser?.value ?? "";
  // New text under a pressed pointer would swallow the click.
  const offer = `Allow ${looser?.text.replace("time", "mistake")}`;
  if ($("looser").textContent !== offer) $("looser").textContent = offer;
  $("verdict").textContent = $("box").dataset.label = verdict;
  $("hint").textContent = hint;
  document.body.classList.toggle("known", known);
  $("enrol").disabled = !probe;
  $("whole").disabled = $("frame").hidden;
  $("webcam").textContent = stage.asking ? "Cancel" : stage.live ? "Stop webcam" : "Use webcam";
  $("switch").hidden = !stage.live;
  $("held").hidden = !(stage.live && stage.held);
  paint($("selection"), crop ?? new ImageData(1, 1));
}

function openDropped(file) {
  if (/\.onnx$/i.test(file.name)) return loadModel(file);
  if (!file.type.startsWith("image/") && !/\.(jpe?g|png|webp|gif|bmp|hei[cf])$/i.test(file.name))
    throw new Error(`${file.name} is neither a photo nor a model, whose name ends in .onnx.`);
  return addPhoto(file);
}

const openAll = (files, open) => act(...[...files].map((file) => () => open(file)));

for (const [id, open] of Object.entries({ model: loadModel, open: addPhoto })) {
  $(id).onchange = () => {
    openAll($(id).files, open);
    $(id).value = ""; // so that the same file can be chosen again
  };
}
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  openAll(event.dataTransfer.files, openDropped);
};
$("webcam").onclick = () => (stage.live || stage.asking ? stage.stopWebcam() : startWebcam());
$("switch").onclick = () => {
  facing = facing === "user" ? "environment" : "user";
  startWebcam();
};
$("whole").onclick = () => stage.selectAll();
$("false-accept").onchange = refresh;
$("looser").onclick = () => {
  $("false-accept").value = $("looser").value;
  refresh();
};
// Unlike :hover, this ends when a finger lifts.
$("people").onpointerenter = () => (pointing = true);
$("people").onpointerleave = () => (pointing = false);

// The picture stands still while a name is typed, so that the person who was seen is enrolled.
$("name").onfocus = $("name").oninput = () => {
  stage.held = true;
  checkName($("name"));
};
$("resume").onclick = endNaming;
$("name").onblur = () => (stage.held &&= $("name").value !== "");
$("name").addEventListener("keydown", ({ key }) => key === "Escape" && endNaming());
$("enrolment").onsubmit = (event) => {
  event.preventDefault();
  const [name, crop] = [cleanName($("name")), stage.crop()];
  endNaming();
  if (crop) act(async () => people.enrol(name, { crop, vector: await embed("gallery", crop) }));
};

function endNaming() {
  $("name").value = "";
  checkName($("name"));
  stage.held = false;
}

window.onbeforeunload = (event) => {
  if (people.all.size) event.preventDefault(); // people are kept only in this tab's memory
};
refresh();
