// Who is who among sightings. docs/reidentification.md numbers the equations.
// It holds every pair's evidence at once, which suits up to a few thousand sightings.
import { dot } from "./model.js";

const BINS = 1177;

const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (values) => sum(values) / values.length;

/** The items that share a key, in the order of each key's first. */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups.values()];
}

/** A person's number for each {track, camera, start, end, probe, gallery}. Times may be NaN. */
export function link(sightings) {
  const all = sightings.map((sighting, row) => ({ ...sighting, row }));
  const evidence = all.map((a) => Float32Array.from(all, (b) => dot(a.probe, b.gallery)));
  let groups = [];
  for (let round = 0; round < 4; round++) {
    const seen = groups.flat().length;
    const people = seen ? seen ** 2 / sum(groups.map((group) => group.length ** 2)) : 8;
    const returning = (seen - groups.length + 8) / (seen + 16);
    const prior = 1.6 * Math.log(returning + 0.1) - 0.42 * Math.log(people) - 3.35;
    const level = levels(all, evidence, people);
    const time = timing(groups);
    groups = cluster(all, (a, b) => {
      if (a.camera === b.camera && a.start <= b.end && b.start <= a.end) return -Infinity;
      const margin = evidence[a.row][b.row] - (level(a, b.camera) + level(b, a.camera)) / 2;
      const logOdds = margin > -1.5 ? prior + 2.6 * margin + time(a, b) : -Infinity; // (4)
      return logOdds > -4.5 ? 1 / (1 + Math.exp(-logOdds)) : 0;
    });
  }
  const person = [];
  groups.forEach((group, number) => group.forEach(({ row }) => (person[row] = number)));
  return person;
}

/** (1) and (2): the evidence that a sighting's nearest strangers reach on a camera. */
function levels(all, evidence, people) {
  const cohort = all.filter(({ row }) => row % (1 + Math.floor(all.length / 3072)) === 0);
  const cameras = groupBy(cohort, ({ camera }) => camera).filter((own) => own.length > 1);
  const share = (half) => people ** 2 / (people ** 2 + half);
  const bandEnd = 0.005 + Math.min(0.005 + 0.7 / people, 0.25);
  const table = all.map((a) => {
    const itself = mean(cohort.map(({ row }) => evidence[a.row][row]));
    const sorted = (some) =>
      Float32Array.from(some, (b) => (a === b ? itself : evidence[a.row][b.row])).sort();
    const seen = cohort.length;
    const some = sorted(cohort.filter((_, at) => at % (1 + Math.floor(seen / 256)) === 0));
    const width = some[Math.floor(some.length / 2)] - some[Math.floor(some.length / 6)];
    const wider = (1.6 * share(2) * Math.max(width - 2, 0) * seen) / (seen + 16);
    const usual = (camera) => wider + (a.camera === camera ? 2.1 + 32 / (16 + seen) : 0.35);
    const entries = cameras.map((own) => {
      const [ranked, n] = [sorted(own).reverse(), own.length];
      const higher = Math.max(ranked[Math.floor(n / 2)] + 2, 0);
      const few = usual(own[0].camera) + (0.45 * share(2) * higher * n) / (n + 16);
      const band = mean(ranked.slice(Math.ceil(0.005 * n), Math.ceil(bandEnd * n) + 1));
      return [own[0].camera, few + share(900) * (band - 0.5 - few)];
    });
    return { usual, measured: new Map(entries) };
  });
  return (a, camera) => table[a.row].measured.get(camera) ?? table[a.row].usual(camera);
}

/** (3): the log ratio of a pair's gap, from the people found so far. */
function timing(groups) {
  const inOrder = (some) =>
    some.filter(({ start }) => !isNaN(start)).sort((a, b) => a.start - b.start || a.row - b.row);
  const routes = new Map();
  const cell = (a, b) => {
    const [early, late] = inOrder([a, b]);
    const key = JSON.stringify([early.camera, late.camera]);
    if (!routes.has(key)) {
      const [linked, any, ratios] = [0, 0, 1].map((value) => new Float64Array(BINS).fill(value));
      routes.set(key, { linked, any, ratios });
    }
    const gap = Math.min(Math.max(late.start - early.end, 0), 86400);
    return [routes.get(key), Math.ceil(4 * Math.sqrt(gap))];
  };
  const totals = { linked: 0, any: 0 };
  const count = (kind, a, b, weight) => {
    const [route, bin] = cell(a, b);
    route[kind][bin] += weight;
    totals[kind] += weight;
  };
  for (const own of groups.map((group) => inOrder(group).slice(-32))) {
    own.forEach((a, at) => own.slice(at + 1).forEach((b) => count("linked", a, b, 1)));
  }
  const timed = inOrder(groups.flat());
  for (let at = 0; at < timed.length; at += 1 + Math.floor(timed.length / 1024)) {
    for (let offset = 1, step; at + offset < timed.length; offset += step) {
      step = 1 + Math.floor(offset / 32);
      count("any", timed[at], timed[at + offset], step);
    }
  }
  for (const route of routes.values()) {
    for (const reach of [BINS, 20, 4, 1]) {
      const scale = totals.linked / Math.max(totals.any, 1);
      const expected = route.any.map((pairs, bin) => scale * pairs * route.ratios[bin]);
      const near = (values, bin) => 8 + sum(values.subarray(Math.max(bin - reach, 0), bin + reach + 1));
      route.ratios = route.ratios.map((r, bin) => (r * near(route.linked, bin)) / near(expected, bin));
    }
  }
  return (a, b) => {
    if (isNaN(a.start + b.start)) return 0;
    const [route, bin] = cell(a, b);
    const gap = bin && (bin ** 2 + (bin - 1) ** 2) / 32;
    const justLost = a.camera === b.camera ? Math.log1p(2000 / (1 + gap) ** 2.4) : 0;
    return Math.log(0.02 + 0.98 * route.ratios[bin]) + justLost;
  };
}

/** (5): beginning with the tracks, join the two groups with the highest mean chance. */
function cluster(all, chance) {
  const groups = groupBy(all, ({ track }) => track);
  const sums = groups.map(() => new Map());
  const add = (a, b, value) => {
    sums[a].set(b, (sums[a].get(b) ?? 0) + value);
    sums[b].set(a, sums[a].get(b));
  };
  for (let a = 0; a < groups.length; a++) {
    for (let b = a + 1; b < groups.length; b++) {
      const total = sum(groups[a].flatMap((one) => groups[b].map((other) => chance(one, other))));
      if (total !== 0) add(a, b, total);
    }
  }
  for (;;) {
    let best = { mean: 0.09 };
    sums.forEach((own, a) =>
      own.forEach((total, b) => {
        const mean = total / (groups[a].length * groups[b].length);
        if (mean > best.mean) best = { mean, a, b };
      }),
    );
    if (best.a === undefined) return groups.filter((group) => group.length);
    groups[best.a].push(...groups[best.b].splice(0));
    sums[best.b].forEach((total, other) => {
      sums[other].delete(best.b);
      if (other !== best.a) add(best.a, other, total);
    });
    sums[best.b].clear();
  }
}
