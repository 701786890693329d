// node match.js MODEL PROBES GALLERY
//
// PROBES and GALLERY are images or folders of them. For a model that takes features, they are .npy
// files from `lssl-edge extract`. Prints one line of JSON for each probe.
import { dot, embed, open, readFeatures, readImages, takesPixels } from "./model.js";

const FALSE_ACCEPT = 0.01; // the chance of taking a stranger for someone in the gallery
const TOP = 10;

async function main(model, probes, galleryPath) {
  if (!galleryPath) throw new Error("usage: node match.js MODEL PROBES GALLERY");
  const session = await open(model);
  const read = takesPixels(session) ? readImages : readFeatures;

  const gallery = [];
  for await (const [name, sample] of read(galleryPath)) {
    gallery.push({ name, vector: await embed(session, "gallery", sample) });
  }
  if (gallery.length === 0) throw new Error(`${galleryPath}: holds nobody to match against.`);
  const threshold = Math.log10(gallery.length / FALSE_ACCEPT);

  for await (const [probe, sample] of read(probes)) {
    const probeVector = await embed(session, "probe", sample);
    const ranking = gallery
      .map(({ name, vector }) => ({ name, evidence: dot(probeVector, vector) }))
      .sort((a, b) => b.evidence - a.evidence)
      .slice(0, TOP);
    const match = ranking[0].evidence >= threshold ? ranking[0].name : "unknown";
    console.log(JSON.stringify({ probe, match, ranking }));
  }
}

await main(...process.argv.slice(2)).catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
});
