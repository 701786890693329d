// node link.js MODEL MANIFEST [FEATURES]
//
// MANIFEST is a CSV file with the columns path, track, camera and, if known, time in seconds. For a
// model that takes features, FEATURES is its .npy file from `lssl-edge extract`. Prints one line of
// JSON for each track, with the person that `lssl-edge link` gives it.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "csv-parse/sync";
import { dot, embed, open, readFeatures, readImages, takesPixels } from "./model.js";
import { groupBy, link, mean } from "./people.js";

const LONGEST_GAP_S = 30; // between two crops of one sighting

/** The mean of some vectors, as long as they were but for the last two entries. */
function meanVector(vectors) {
  const squared = (vector) => dot(vector.slice(0, -2), vector);
  const middle = Array.from(vectors[0], (_, i) => mean(vectors.map((vector) => vector[i])));
  const factor = Math.sqrt(mean(vectors.map(squared)) / squared(middle));
  return middle.map((value, i) => (i < middle.length - 2 ? factor * value : value));
}

/** One track's crops, split at long gaps. */
function sightingsOf(crops, track) {
  const parts = [];
  for (const crop of crops.toSorted((a, b) => a.time - b.time)) {
    if (!parts.length || crop.time - parts.at(-1).at(-1).time > LONGEST_GAP_S) parts.push([]);
    parts.at(-1).push(crop);
  }
  return parts.map((part) => ({
    track,
    camera: part[0].camera,
    start: part[0].time,
    end: part.at(-1).time,
    probe: meanVector(part.map((crop) => crop.probe)),
    gallery: meanVector(part.map((crop) => crop.gallery)),
  }));
}

async function main(model, manifest, features = "FEATURES") {
  if (!manifest) throw new Error("usage: node link.js MODEL MANIFEST [FEATURES]");
  const session = await open(model);
  const rows = parse(readFileSync(manifest), { columns: true, bom: true, skip_empty_lines: true });
  if (!rows.length || rows.some((row) => !row.track || (row.time && isNaN(row.time)))) {
    throw new Error(`${manifest}: give a track in every row, and any times in seconds.`);
  }
  const samples = takesPixels(session) ? null : [...readFeatures(features)];
  if (samples && samples.length !== rows.length) {
    throw new Error(`${features}: needs one row for each of ${manifest}. Extract it again.`);
  }
  const crops = [];
  for (const [at, { path, track, camera = "", time }] of rows.entries()) {
    const read = async () => (await readImages(resolve(dirname(manifest), path)).next()).value;
    const [, sample] = samples?.[at] ?? (await read());
    const probe = await embed(session, "probe", sample);
    const gallery = await embed(session, "gallery", sample);
    crops.push({ track, camera, time: time ? Number(time) : NaN, probe, gallery });
  }

  const tracks = groupBy(crops, (crop) => JSON.stringify([crop.camera, crop.track]));
  const sightings = tracks.flatMap(sightingsOf);
  const personOf = new Map(link(sightings).map((person, at) => [sightings[at].track, person]));
  const people = [...new Set(personOf.values())];
  for (const [at, [{ track, camera }]] of tracks.entries()) {
    console.log(JSON.stringify({ track, camera, person: people.indexOf(personOf.get(at)) + 1 }));
  }
}

await main(...process.argv.slice(2)).catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
});
