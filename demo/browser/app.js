// The page: choose a model, box a person, enrol them, and see who a box shows.
import { Matcher, evidence, pixels, threshold } from "./matcher.js";
import { Stage } from "./stage.js";

const $ = (id) => document.getElementById(id);
const people = new Map(); // name -> { crops, vectors, row }
const stage = new Stage($("picture"), $("box"), refresh);
let matcher = null;
let work = Promise.resolve();
let refreshing = false;

/** Tasks run one at a time, as ONNX Runtime requires, and a failure is shown on the page. */
function queue(task) {
  const done = (work = work.then(task).catch((error) => {
    $("error").textContent += `${error.message ?? error}\n`;
  }));
  $("main").ariaBusy = true;
  done.then(() => ($("main").ariaBusy = work !== done));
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

async function loadModel(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const loaded = await Matcher.load(bytes).catch(() => null);
  if (!loaded?.takesPixels) {
    const isOurs = loaded?.session.outputNames.includes("probe_vector");
    await loaded?.session.release();
    throw new Error(
      `${file.name} ${isOurs ? "takes features, not pixels" : "is not an lssl-edge model"}. ` +
        "Make one with: lssl-edge export MODEL -o pixels.onnx --input pixels",
    );
  }
  await matcher?.session.release();
  matcher = loaded;
  for (const person of people.values()) {
    person.vectors = []; // two models' vectors cannot be compared
    for (const crop of person.crops)
      person.vectors.push(await matcher.embed("gallery", pixels(crop)));
  }
  const uncalibrated = new TextDecoder("latin1").decode(bytes).includes('"calibrated": false');
  const caveat = uncalibrated ? " (uncalibrated: trust its ranking more than its verdict)" : "";
  $("model-name").textContent = file.name + caveat;
}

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

async function toggleWebcam() {
  if (stage.live) return stage.stopWebcam();
  await stage.startWebcam().catch((error) => {
    throw new Error(`The webcam cannot be used (${error.message}). Allow it, or open a photo.`);
  });
}

async function enrol(name, crop) {
  const vector = await matcher.embed("gallery", pixels(crop));
  if (!people.has(name)) {
    const row = $("person").content.firstElementChild.cloneNode(true);
    row.querySelector(".name").textContent = name;
    row.querySelector("button").onclick = () => act(() => people.delete(name) && row.remove());
    paint(row.querySelector("canvas"), crop);
    people.set(name, { crops: [], vectors: [], row });
    $("people").append(row);
  }
  const { crops, vectors, row } = people.get(name);
  crops.push(crop);
  vectors.push(vector);
  row.querySelector(".count").textContent = crops.length > 1 ? `${crops.length} photos` : "1 photo";
}

async function showMatches() {
  const crop = stage.crop();
  const probe = matcher && crop && (await matcher.embed("probe", pixels(crop)));
  const needed = threshold(people.size, Number($("false-accept").value));
  const ranking = [...people]
    .map(([name, { vectors, row }]) => ({ name, row, value: probe && evidence(probe, vectors) }))
    .sort((a, b) => b.value - a.value);
  const known = Boolean(probe) && ranking[0]?.value >= needed;

  ranking.forEach(({ row, value }, place) => {
    // Moving a row that is in place already would swallow a click on its button.
    if ($("people").children[place] !== row) $("people").children[place].before(row);
    row.classList.toggle("match", known && place === 0);
    row.querySelector("data").value = probe ? value : "";
    row.querySelector("data").textContent = probe ? value.toFixed(1) : "";
    row.querySelector("progress").value = probe ? 0.5 + (value - needed) / 12 : 0;
  });
  let [verdict, hint] = ["", "Drag a box around a person, from head to foot."];
  if (!matcher) hint = "Choose a model to begin.";
  else if (crop && !people.size) hint = "Nobody is enrolled yet. Give this person a name.";
  else if (crop) {
    verdict = known ? ranking[0].name : "unknown";
    hint = `Evidence ${ranking[0].value.toFixed(1)}; a match needs ${needed.toFixed(1)}.`;
  }
  $("verdict").textContent = $("box").dataset.label = verdict;
  $("hint").textContent = hint;
  document.body.classList.toggle("known", known);
  $("enrol").disabled = !probe;
  $("whole").disabled = $("frame").hidden;
  $("webcam").textContent = stage.live ? "Stop webcam" : "Use webcam";
  paint($("selection"), crop ?? new ImageData(1, 1));
}

function paint(canvas, crop) {
  Object.assign(canvas, { width: crop.width, height: crop.height });
  canvas.getContext("2d").putImageData(crop, 0, 0);
}

function open(files) {
  act(...[...files].map((file) => () => (/\.onnx$/i.test(file.name) ? loadModel : addPhoto)(file)));
}

for (const input of document.querySelectorAll("input[type=file]")) {
  input.onchange = () => {
    open(input.files);
    input.value = ""; // so that the same file can be chosen again
  };
}
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files);
};
$("webcam").onclick = () => act(toggleWebcam);
$("whole").onclick = () => stage.selectAll();
$("false-accept").onchange = refresh;
$("enrolment").onsubmit = (event) => {
  event.preventDefault();
  const [name, crop] = [$("name").value.trim().normalize(), stage.crop()];
  $("name").value = "";
  if (crop) act(() => enrol(name, crop));
};
refresh();
